"""Fetching a model from a mock hub on the loopback interface, into an empty or partly filled cache."""

import hashlib
import json
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants
from sample_models import save_tiny_bert, update_config

from xsearch import XSearchError
from xsearch.encoders import compiler
from xsearch.encoders.compiler import load_teacher
from xsearch.encoders.hub import fetch_model
from xsearch.encoders.space import EmbeddingSpace

MODEL_NAME = "shop/model"
REVISION = "a" * 40
# The files that `AutoModel.from_pretrained` and `AutoTokenizer.from_pretrained` download.
TRANSFORMERS_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
POLL_INTERVAL_SECONDS = 0.01


class HubRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.request_count += 1
        file_name = path.partition("/resolve/")[2].partition("/")[2]
        if hub.error_status:
            self.send_body(hub.error_status, b"", {"X-Error-Code": hub.error_code})
        elif file_name in hub.files:
            self.send_body(HTTPStatus.OK, hub.files[file_name], {"ETag": compute_etag(hub.files[file_name])})
        elif file_name:
            self.send_body(HTTPStatus.NOT_FOUND, b"", {"X-Error-Code": "EntryNotFound"})
        elif "/tree/" in path:
            tree = [
                {"type": "file", "path": name, "size": len(data), "oid": compute_etag(data)}
                for name, data in hub.files.items()
            ]
            self.send_body(HTTPStatus.OK, json.dumps(tree).encode(), {})
        else:
            self.send_body(HTTPStatus.OK, json.dumps({"id": MODEL_NAME, "sha": REVISION}).encode(), {})

    do_HEAD = do_GET

    def send_body(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body), "X-Repo-Commit": REVISION}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def compute_etag(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture(scope="module")
def model_files(tmp_path_factory):
    directory = save_tiny_bert(tmp_path_factory.mktemp("hub-model"))
    update_config(directory / "1_Pooling/config.json", pooling_mode="cls")
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*.*")}


@pytest.fixture
def hub(model_files, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubRequestHandler) as server:
        server.files, server.request_count, server.error_status, server.error_code = dict(model_files), 0, None, ""
        threading.Thread(target=server.serve_forever, args=[POLL_INTERVAL_SECONDS], daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
        monkeypatch.setattr(compiler, "cached_assets_path", lambda *_: tmp_path)
        yield server
        server.shutdown()


def download_files(file_names):
    for file_name in file_names:
        huggingface_hub.hf_hub_download(MODEL_NAME, file_name)


def test_partial_snapshot_is_completed_and_its_revision_recorded(hub):
    download_files(TRANSFORMERS_FILES)
    space = EmbeddingSpace.from_dict(load_teacher(MODEL_NAME).space.to_dict())
    assert (space.pooling, space.teacher_revision) == ("cls", REVISION)

    hub.request_count = 0
    assert fetch_model(MODEL_NAME).name == fetch_model(MODEL_NAME, revision=REVISION).name == REVISION
    assert hub.request_count == 0


def test_partial_snapshot_is_refused_offline(hub, monkeypatch):
    download_files(TRANSFORMERS_FILES)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(XSearchError, match="has only part of shop/model"):
        fetch_model(MODEL_NAME)


def test_snapshot_that_was_downloaded_file_by_file_needs_no_request(hub):
    del hub.files["config_sentence_transformers.json"]
    download_files(hub.files)
    with pytest.raises(huggingface_hub.errors.EntryNotFoundError):
        download_files(["config_sentence_transformers.json"])
    hub.request_count = 0
    assert fetch_model(MODEL_NAME).name == REVISION
    assert hub.request_count == 0


@pytest.mark.parametrize(
    ("status", "error_code"), [(401, "GatedRepo"), (403, "GatedRepo"), (401, "RepoNotFound"), (403, "")]
)
def test_denied_access_message_mentions_the_token(hub, status, error_code):
    hub.error_status, hub.error_code = status, error_code
    with pytest.raises(XSearchError, match=r"gated or private.*HF_TOKEN"):
        fetch_model(MODEL_NAME)


def test_large_timeouts_do_not_overflow(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**12)
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 10**12)
    assert (fetch_model(MODEL_NAME) / "modules.json").exists()
