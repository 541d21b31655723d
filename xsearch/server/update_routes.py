"""The routes that change products. They exist only if the server has an admin key."""

import errno
import logging
from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated, Any

import orjson
from fastapi import Depends, FastAPI, Path, Request, Response
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from xsearch.indexing.change_counts import BuildSummary
from xsearch.indexing.index_writer import IndexWriter
from xsearch.server import schemas
from xsearch.server.admin_key import AdminKey
from xsearch.server.responses import create_json_response
from xsearch.server.updater import Updater
from xsearch.util.errors import UnknownProductError, XSearchError

MAX_RECORDS_PER_REQUEST = 100_000
_DISK_FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# The examples add a product and then remove it, so that they run on any catalog and change none of its own products.
EXAMPLE_PRODUCT_ID = "xsearch-example"
# This only adds the Authorize button to `/docs`. The routes check the key.
_SECURITY_SCHEME = Depends(HTTPBearer(auto_error=False, description="The value of XSEARCH_ADMIN_KEY."))
# The body is parsed by orjson and validated by the writer, so FastAPI cannot derive its description.
_PATCH_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"type": "array", "items": {"type": "object"}, "maxItems": MAX_RECORDS_PER_REQUEST},
            "example": [{"id": EXAMPLE_PRODUCT_ID, "title": "Example product"}],
        }
    },
}

_logger = logging.getLogger("uvicorn.error")


def add_update_routes(app: FastAPI, updater: Updater, admin_key: AdminKey) -> None:
    def check_admin_key(request: Request) -> None:
        if not admin_key.is_in_header(request.headers.get("authorization", "")):
            message = 'This request needs the header "Authorization: Bearer KEY", with the server\'s admin key.'
            raise HTTPException(HTTPStatus.UNAUTHORIZED, message, {"www-authenticate": "Bearer"})

    async def apply_update(update: Callable[[IndexWriter], BuildSummary]) -> Response:
        try:
            summary = await updater.apply_update(update)
        except OSError as error:
            _logger.error("An update could not be written: %s", error)
            is_disk_full = error.errno in _DISK_FULL_ERRORS
            status = HTTPStatus.INSUFFICIENT_STORAGE if is_disk_full else HTTPStatus.SERVICE_UNAVAILABLE
            return create_json_response({"error": f"The update was not saved: {error.strerror}."}, status)
        return create_json_response({name: getattr(summary, name) for name in schemas.UpdateSummary.model_fields})

    @app.patch(
        "/products",
        response_model=schemas.UpdateSummary,
        dependencies=[_SECURITY_SCHEME],
        openapi_extra={"requestBody": _PATCH_BODY},
    )
    async def upsert_products(request: Request, force: bool = False) -> Response:
        """Add or change products, all or none. Needs the header `Authorization: Bearer KEY`."""
        check_admin_key(request)  # before the body is read
        body = await request.body()
        try:
            return await apply_update(lambda writer: writer.upsert(_parse_records(body), force=force))
        except UnknownProductError as error:  # Here, 404 would suggest that the route does not exist.
            raise XSearchError(str(error)) from None

    @app.delete("/products/{id:path}", response_model=schemas.UpdateSummary, dependencies=[_SECURITY_SCHEME])
    async def delete_product(
        request: Request,
        id: Annotated[
            str,
            Path(
                openapi_examples={
                    "added": {"summary": "The product that the PATCH example adds", "value": EXAMPLE_PRODUCT_ID}
                }
            ),
        ],
    ) -> Response:
        """Remove a product. Needs the header `Authorization: Bearer KEY`."""
        check_admin_key(request)
        return await apply_update(lambda writer: writer.delete([id]))


def _parse_records(body: bytes) -> list[Any]:
    """Return a list in every case, because the writer would take a string for the path of a file."""
    try:
        content = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise XSearchError(f"The body is not valid JSON: {error}.") from None
    records = content if isinstance(content, list) else [content]
    if len(records) > MAX_RECORDS_PER_REQUEST:
        raise XSearchError(f"The body has more than the limit of {MAX_RECORDS_PER_REQUEST:,} records.")
    return records
