"""Complete the OpenAPI document, so that the examples on `/docs` run on the catalog that is being served."""

from copy import deepcopy
from typing import Any

from fastapi import FastAPI

from xsearch.server.live import LiveIndex


def add_product_id_examples(app: FastAPI, live_index: LiveIndex) -> None:
    """Make the id of a current product the example of each GET route's `id` parameter."""
    get_static_document = app.openapi

    def create_document() -> dict[str, Any]:
        document = deepcopy(get_static_document())
        (product,) = live_index.index.search("", k=1)
        for operations in document["paths"].values():
            for parameter in operations.get("get", {}).get("parameters", ()):
                if parameter["name"] == "id":
                    parameter["example"] = product.id
        return document

    app.openapi = create_document  # type: ignore[method-assign]  # FastAPI documents this as its extension point.
