"""The server's configuration, which `xsearch serve` passes to the worker processes in an environment variable."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import orjson

SETTINGS_VARIABLE = "XSEARCH_SERVER"
# With several workers, this variable names the directory where each writes its metrics, so that any can sum them.
METRICS_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
ANY_HOST = "*"
QUERY_LOG_MODE = 0o600  # readable and writable only by the owner


@dataclass(frozen=True)
class ServerSettings:
    index_path: str | None = None
    students: Sequence[str] = ()
    device: str = "auto"
    expose: Sequence[str] = ()  # fields that are public in addition to the standard fields
    allowed_origins: Sequence[str] = ()  # the origins that CORS allows to call the API
    allowed_hosts: Sequence[str] = (ANY_HOST,)  # the accepted values of the Host header, without the port
    query_log_path: str | None = None
    poll_interval_seconds: float = 0.5  # between two checks of the index directory for changes

    def save_to_environment(self) -> None:
        os.environ[SETTINGS_VARIABLE] = orjson.dumps(asdict(self)).decode()

    @classmethod
    def from_environment(cls) -> "ServerSettings":
        return cls(**orjson.loads(os.environ.get(SETTINGS_VARIABLE, "{}")))
