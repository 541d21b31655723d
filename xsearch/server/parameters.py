"""Parse the query string of `GET /search` and `GET /suggest`, and the Accept-Language header.

FastAPI extracts a route's query parameters one by one, which is slow relative to a search of one millisecond. The
route therefore declares none: `parse_search_parameters` validates them in one call, and `describe_search_parameters`
generates their OpenAPI description from the same model.
"""

import re
from typing import Any, get_origin

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from xsearch.analysis.language import ENGLISH_CODE
from xsearch.api import Index
from xsearch.server.schemas import SearchQueryParameters

# Characters of the Accept-Language header that are parsed. The rest is ignored.
MAX_ACCEPT_LANGUAGE_LENGTH = 200
# Captures the primary language subtag and the optional quality value of an item such as `nl-be;q=0.9`.
_LANGUAGE_RANGE_PATTERN = re.compile(r"([a-z]{2,8})[\w-]*\s*(?:;\s*q=([01](?:\.\d{0,3})?))?")
_REPEATABLE_PARAMETERS = [
    name for name, field in SearchQueryParameters.model_fields.items() if get_origin(field.annotation) is list
]


def parse_search_parameters[Model: BaseModel](request: Request, model: type[Model]) -> Model:
    """Validate the query string of `request`. If a parameter that is not a list repeats, its last value is used."""
    values: dict[str, Any] = {name: [] for name in _REPEATABLE_PARAMETERS}
    for name, value in request.query_params.multi_items():
        if name in _REPEATABLE_PARAMETERS:
            values[name].append(value)
        else:
            values[name] = value
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def describe_search_parameters(model: type[BaseModel]) -> list[dict[str, Any]]:
    """Return an OpenAPI parameter object for each field of `model`."""
    model_schema = model.model_json_schema()
    return [
        {
            "name": name,
            "in": "query",
            "required": False,
            "schema": field_schema,
            "description": field_schema["description"],
        }
        | ({"example": field_schema["examples"][0]} if "examples" in field_schema else {})
        for name, field_schema in model_schema["properties"].items()
    ]


def get_preferred_language(request: Request, index: Index) -> str | None:
    """Return the language of `index` with the highest quality value in Accept-Language, unless it is English.

    Many browsers send English regardless of the language that their user types in, so it carries no information.
    """
    header = request.headers.get("accept-language", "")[:MAX_ACCEPT_LANGUAGE_LENGTH].lower()
    best_code, best_quality = None, 0.0
    for code, quality_text in _LANGUAGE_RANGE_PATTERN.findall(header):
        quality = float(quality_text or 1)
        if quality > best_quality and code in index.languages:
            best_code, best_quality = code, quality
    return None if best_code == ENGLISH_CODE else best_code
