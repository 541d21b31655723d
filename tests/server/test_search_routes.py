"""Browsing over HTTP, the choice between the event loop and a thread, and the examples on /docs."""

from urllib.parse import quote

import pytest
from conftest import run_cli_json
from serving import ADMIN_HEADERS, ADMIN_KEY, create_test_client

from xsearch import build_index
from xsearch.server import search_runner


@pytest.fixture(scope="module")
def client(example_index_path):
    with create_test_client(example_index_path) as client:
        yield client


@pytest.fixture
def threaded_calls(monkeypatch):
    """The functions that the server has sent to a thread."""
    calls, run_in_threadpool = [], search_runner.run_in_threadpool

    def record_call(function):
        calls.append(function)
        return run_in_threadpool(function)

    monkeypatch.setattr(search_runner, "run_in_threadpool", record_call)
    return calls


def test_browsing_returns_the_same_json_as_the_command_line(client, example_index_path):
    options = ["--where", "price<50", "--facet", "brand", "--facet", "price", "--facet-limit", 2, "--sort", "-price"]
    expected = run_cli_json("query", *options, "--index", example_index_path) | {"took_ms": 0}
    assert len(expected["facets"]["brand"]) == 2
    parameters = {"where": ["price<50"], "facets": ["brand", "price"], "facet_limit": 2, "sort": "-price"}
    assert client.get("/search", params=parameters).json() | {"took_ms": 0} == expected
    (results,) = client.post("/search/batch", json=parameters | {"queries": [""]}).json()["results"]
    assert results | {"took_ms": 0} == expected


def test_only_matches_and_prefer_are_accepted(client):
    results = client.get("/search?q=koptelefoon&only_matches=true&k=100").json()
    assert [hit["is_match"] for hit in results["hits"]] == [True] * results["matches"]
    assert client.get("/search?q=pet&prefer=nl", headers={"accept-language": "az"}).json()["language"] == "nl"


def test_browsing_is_not_counted_as_a_query(client):
    def read_query_counts():
        return [line for line in client.get("/metrics").text.splitlines() if line.startswith("xsearch_queries_total")]

    counts = read_query_counts()
    assert client.get("/search?q=%20&where=price<0").json()["weak"]
    assert read_query_counts() == counts


@pytest.mark.parametrize(
    ("path", "is_threaded"),
    [
        ("/search?q=rok&k=24&facet=brand&facet=category&where=price<50&sort=price", False),
        ("/search?facet=brand", False),
        ("/products/AU-HP-001/similar", False),
        ("/search?q=rok&offset=500", True),
        ("/search?q=" + "rok " * 30, True),
        ("/search?where=price=" + "1," * 500, True),
        ("/search?where=id=a", True),
        ("/search?facet=brand&facet=category&facet=price&facet_limit=1000", True),
        ("/products/AU-HP-001/similar?offset=500", True),
    ],
    ids=lambda value: str(value)[:40],
)
def test_only_a_slow_request_runs_in_a_thread(client, threaded_calls, path, is_threaded):
    assert client.get(path).is_success
    assert len(threaded_calls) == is_threaded


@pytest.mark.parametrize("parameter", ["where=title=x", "sort=brand"])
def test_first_use_of_a_field_runs_in_a_thread(client, threaded_calls, parameter):
    for _ in range(2):
        assert client.get(f"/search?q=rok&{parameter}").is_success
    assert len(threaded_calls) == 1


@pytest.mark.parametrize("options", [{"offset": 2000}, {"facet": ["brand"], "facet_limit": 1000}])
def test_batch_size_is_limited(client, options):
    response = client.post("/search/batch", json={"queries": ["rok"] * 100} | options)
    assert response.status_code == 400
    assert "Send fewer queries" in response.json()["error"]


def get_prefilled_value(parameter):
    """Return the value that Swagger UI shows for `parameter`, or None."""
    examples = [example["value"] for example in parameter.get("examples", {}).values()]
    return next(iter(examples), parameter.get("example", parameter["schema"].get("default")))


def get_prefilled_body(document, operation):
    if "requestBody" not in operation:
        return None
    content = operation["requestBody"]["content"]["application/json"]
    if "example" in content:
        return content["example"]
    return document["components"]["schemas"][content["schema"]["$ref"].rpartition("/")[2]]["examples"][0]


@pytest.mark.parametrize(
    "product", [{"id": "a/1 #2", "title": "Mug"}, {"Handle": "mug", "Title": "Mug", "Variant Price": "5"}]
)
def test_every_example_of_the_openapi_document_succeeds(monkeypatch, product):
    build_index([product], "index")
    monkeypatch.setenv("XSEARCH_ADMIN_KEY", ADMIN_KEY)
    status_codes = []
    with create_test_client("index") as client:
        document = client.get("/openapi.json").json()
        operations = [
            (method, path, item) for path, items in document["paths"].items() for method, item in items.items()
        ]
        for method, path, operation in sorted(operations, key=lambda item: item[0] == "delete"):
            values = {item["name"]: get_prefilled_value(item) for item in operation.get("parameters", ())}
            response = client.request(
                method,
                path.format(id=quote(values.pop("id", ""), safe="")),
                params={name: value for name, value in values.items() if value is not None},
                json=get_prefilled_body(document, operation),
                headers=ADMIN_HEADERS if "security" in operation else None,
            )
            assert response.is_success, (method, path, response.text)
            status_codes.append(response.status_code)
        assert client.get("/health").json()["products"] == 1
    assert status_codes == [200] * 9
