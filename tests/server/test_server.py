"""The HTTP API, tested against a server process."""

import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import read_example_rows, run_cli_json, run_failing_cli
from serving import run_server, wait_until

from xsearch import Entry, Glossary, build_index, upsert


@pytest.fixture(scope="module")
def client(example_index_path):
    with run_server(example_index_path) as client:
        yield client


def is_origin_allowed(client, path, origin):
    return "access-control-allow-origin" in client.get(path, headers={"origin": origin}).headers


def test_search_returns_the_same_json_as_the_command_line(client, example_index_path):
    parameters = {
        "q": "draadloze kopte",
        "k": 3,
        "offset": 1,
        "where": ["price<200"],
        "facet": ["brand"],
        "half_typed": True,
        "explain": True,
    }
    options = ["-k", 3, "--offset", 1, "--where", "price<200", "--facet", "brand", "--half-typed", "--explain"]
    expected = run_cli_json("query", parameters["q"], *options, "--index", example_index_path)
    assert client.get("/search", params=parameters).json() | {"took_ms": 0} == expected | {"took_ms": 0}


def test_batch_returns_the_same_hits_as_python(client, example_index):
    queries = ["rok", "çanta"]
    batch_results = client.post("/search/batch", json={"queries": queries, "k": 2}).json()["results"]
    expected_hits = [example_index.search(query, k=2).to_dict()["hits"] for query in queries]
    assert [results["hits"] for results in batch_results] == expected_hits


def test_product_routes_return_the_same_data_as_python(client, example_index):
    assert client.get("/products/AU-HP-001").json()["fields"] == example_index.product("AU-HP-001").fields
    expected_hits = example_index.similar("AU-HP-001").to_dict()["hits"]
    assert client.get("/products/AU-HP-001/similar").json()["hits"] == expected_hits


def test_language_precedence_is_parameter_then_detection_then_header(client):
    def get_language(**parameters):
        headers = {"accept-language": "nl-BE,nl;q=0.9,en;q=0.8"}
        return client.get("/search", params=parameters, headers=headers).json()["language"]

    assert get_language(q="pet", lang="en") == "en"
    assert get_language(q="qulaqlıq") == "az"
    assert get_language(q="pet") == "nl"
    assert client.get("/search?q=pet").json()["language"] == "en"


@pytest.mark.parametrize(
    ("path", "expected_status", "expected_message"),
    [
        ("/search?facet_limit=1001", 400, "1000"),
        ("/search?where=price=--5", 400, "needs a number"),
        ("/search?q=" + "x" * 501, 400, "at most 500"),
        ("/search?q=rok&k=101", 400, "100"),
        ("/search?q=rok&where=prize<1", 400, "Did you mean"),
        ("/search?q=rok&x=" + "x" * 17000, 414, "limit"),
        ("/products/missing", 404, "no product"),
        ("/missing", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_client_errors_return_json_with_a_message(client, path, expected_status, expected_message):
    response = client.get(path)
    assert response.status_code == expected_status
    assert expected_message in response.json()["error"]


def test_oversized_batches_and_bodies_are_rejected(client):
    assert client.post("/search/batch", json={"queries": ["rok"] * 101}).status_code == 400
    assert client.post("/search/batch", content=b" " * 300_000).status_code == 413
    assert client.post("/search/batch", content=iter([b" " * 100_000] * 3)).status_code == 413


def test_other_origins_and_hosts_are_not_allowed_by_default(client):
    assert not is_origin_allowed(client, "/search?q=rok", "https://other.example")
    assert client.get("/health", headers={"host": "other.example"}).status_code == 400


def test_only_exposed_fields_and_allowed_origins_are_public():
    product = {"id": "a/1", "title": "Mug", "price": "5 EUR", "color": "Red", "cost": 2, "supplier": "Acme"}
    build_index([product], "index")
    public_fields = {"title", "price", "currency", "options", "color", "supplier"}
    with run_server("index", "--expose", "Supplier", "--allow-origin", "https://shop.example") as client:
        assert set(client.get("/search?q=mok").json()["hits"][0]["fields"]) == public_fields
        assert set(client.get("/products/a/1").json()["fields"]) == public_fields
        assert set(client.get("/health").json()["fields"]) == public_fields
        for parameter in ("where=cost<3", "sort=-cost", "facet=cost", "facet=source_price", "facet=cos"):
            response = client.get(f"/search?q=mok&{parameter}")
            assert response.status_code == 400
            # The first sentence of the error quotes the request. The rest must not suggest a private field.
            assert "cost" not in response.json()["error"].partition(". ")[2]
        assert is_origin_allowed(client, "/health", "https://shop.example")
        assert not is_origin_allowed(client, "/health", "https://other.example")


def test_invalid_options_are_reported_before_the_server_starts(example_index_path):
    assert "no index at" in run_failing_cli("serve")
    arguments = ["serve", "--index", example_index_path]
    assert 'no column "missing"' in run_failing_cli(*arguments, "--expose", "missing")
    assert "must be an http or https origin" in run_failing_cli(*arguments, "--allow-origin", "*")


def test_metrics_and_query_log_aggregate_all_workers(example_index_path):
    with run_server(example_index_path, "--workers", 2, "--log-queries", "log.txt") as client:
        for query_string in ("q=rok", "q=xqzv%0Aqzvx", "q=ro&half_typed=true", "q=rok&offset=10", "q="):
            client.get(f"/search?{query_string}", headers={"connection": "close"})
        metrics = client.get("/metrics").text
    assert "xsearch_weak_share 0.5" in metrics
    assert "xsearch_search_seconds_count 5.0" in metrics
    assert float(re.search(r"^xsearch_index_age_seconds (.*)", metrics, re.MULTILINE)[1]) >= 0
    assert Path("log.txt").read_text("utf-8") == "rok\nxqzv qzvx\n"
    coverage = run_cli_json("bench", "coverage", "log.txt", "--index", example_index_path)
    assert coverage["weak_queries"][0]["query"] == "xqzv qzvx"


def test_index_is_reloaded_without_failing_a_request(index_copy):
    with run_server(index_copy) as client:
        status_codes, stop_event = [], threading.Event()

        def send_requests():
            while not stop_event.wait(0.005):
                status_codes.append(client.get("/search?q=koptelefoon&where=price<99").status_code)

        thread = threading.Thread(target=send_requests)
        thread.start()
        try:
            upsert([{"id": "new", "title": "Zebra Hammock"}], index_copy)
            wait_until(lambda: client.get("/products/new").is_success)

            Glossary(index_copy).add(Entry("zwabbox", "hammock"))
            wait_until(lambda: client.get("/search?q=zwabbox").json()["english"] == "hammock")

            (index_copy / "CURRENT").write_text("missing")
            wait_until(lambda: client.get("/health").json()["status"] == "stale")
            assert client.get("/products/new").is_success

            build_index(read_example_rows(), index_copy)
            wait_until(lambda: client.get("/health").json()["status"] == "ok")
        finally:
            stop_event.set()
            thread.join()
        assert client.get("/products/new").status_code == 404
    assert set(status_codes) == {200}


def test_openapi_document_describes_the_search_parameters_and_results(client):
    document = client.get("/openapi.json").json()
    parameters = {parameter["name"]: parameter for parameter in document["paths"]["/search"]["get"]["parameters"]}
    expected_names = {
        "q",
        "k",
        "offset",
        "where",
        "lang",
        "sort",
        "facet",
        "facets",
        "facet_limit",
        "only_matches",
        "prefer",
        "group",
        "half_typed",
        "query_price",
        "explain",
    }
    assert set(parameters) == expected_names
    assert not any(parameter["required"] for parameter in parameters.values())
    assert all(parameter["description"] for parameter in parameters.values())
    assert parameters["q"]["schema"]["maxLength"] == 500
    assert parameters["k"]["schema"]["maximum"] == 100
    assert parameters["where"]["schema"]["maxItems"] == 32

    results = client.get("/search?q=rok&facet=brand&explain=true").json()
    assert set(document["components"]["schemas"]["Results"]["properties"]) == set(results)


def test_schemathesis_finds_no_server_error_or_schema_violation(client):
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        str(client.base_url.join("openapi.json")),
        "--checks=not_a_server_error,response_schema_conformance",
        "--seed=0",
        "--max-examples=40",
        "--phases=examples,coverage,fuzzing",
    ]
    assert subprocess.run(command, check=False).returncode == 0


def test_query_log_stays_private_after_rotation(example_index_path):
    log_path = Path("queries.log")
    with run_server(example_index_path, "--log-queries", log_path) as client:
        log_path.rename("queries.log.1")
        client.get("/search", params={"q": "rok"})
    assert (log_path.read_text("utf-8"), log_path.stat().st_mode & 0o777) == ("rok\n", 0o600)


def test_replica_reloads_when_the_generation_arrives_after_the_pointer(index_copy):
    replica_path = shutil.copytree(index_copy, Path("replica"))
    with run_server(replica_path) as client:
        build_index([*read_example_rows(), {"id": "new", "title": "Kettle"}], index_copy)
        shutil.copy(index_copy / "CURRENT", replica_path)
        wait_until(lambda: client.get("/health").json()["status"] == "stale")
        shutil.copytree(index_copy / "generations", replica_path / "generations", dirs_exist_ok=True)
        wait_until(lambda: client.get("/health").json()["status"] == "ok")
        assert client.get("/products/new").is_success
