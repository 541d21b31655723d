"""JSON responses, and the exception handlers that convert client errors to them."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from xsearch.server.monitoring import SearchMonitor
from xsearch.util.errors import UnknownProductError, XSearchError

MAX_ERROR_MESSAGE_LENGTH = 2000  # characters
MAX_VALIDATION_ERRORS_PER_RESPONSE = 3
_SECURITY_HEADERS = {"x-content-type-options": "nosniff"}


def create_json_response(content: Any, status_code: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(orjson.dumps(content), status_code, _SECURITY_HEADERS | dict(headers or {}), "application/json")


def reject_request(
    monitor: SearchMonitor, status_code: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    """Count a rejected request in `monitor`, and return the response `{"error": message}`."""
    monitor.record_rejection()
    # The message may quote client input that contains lone surrogates, which JSON cannot encode.
    message = message.encode(errors="replace").decode()
    return create_json_response({"error": message[:MAX_ERROR_MESSAGE_LENGTH]}, status_code, headers)


def add_exception_handlers(app: FastAPI, monitor: SearchMonitor) -> None:
    @app.exception_handler(XSearchError)
    async def handle_search_error(_: Request, error: XSearchError) -> Response:
        status = HTTPStatus.NOT_FOUND if isinstance(error, UnknownProductError) else HTTPStatus.BAD_REQUEST
        return reject_request(monitor, status, str(error))

    @app.exception_handler(RequestValidationError)
    async def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
        messages = map(_format_validation_error, error.errors()[:MAX_VALIDATION_ERRORS_PER_RESPONSE])
        return reject_request(monitor, HTTPStatus.BAD_REQUEST, " ".join(messages))

    @app.exception_handler(HTTPException)
    async def handle_http_exception(_: Request, error: HTTPException) -> Response:
        return reject_request(monitor, error.status_code, error.detail, error.headers)


def _format_validation_error(error: Mapping[str, Any]) -> str:
    """Return a pydantic error as `parameter: message.`"""
    # FastAPI starts a location with its source, "query" or "body". That is omitted unless it is the only element.
    location = error["loc"][1:] or error["loc"]
    return f"{'.'.join(map(str, location))}: {error['msg']}."
