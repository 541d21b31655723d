"""The FastAPI application and its routes."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST

from xsearch.query.request import SearchRequest
from xsearch.server import schemas
from xsearch.server.admin_key import AdminKey
from xsearch.server.live import LiveIndex
from xsearch.server.middleware import add_middleware
from xsearch.server.monitoring import SearchMonitor
from xsearch.server.openapi import add_product_id_examples
from xsearch.server.parameters import describe_search_parameters, get_preferred_language, parse_search_parameters
from xsearch.server.responses import add_exception_handlers, create_json_response
from xsearch.server.search_runner import SearchRunner
from xsearch.server.settings import ServerSettings
from xsearch.version import VERSION

PAGE_DIRECTORY = Path(__file__).with_name("page")
PAGE_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src https: http: data:; base-uri 'none'; object-src 'none'",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}
# /health is public, so it does not include the reload error itself.
STALE_INDEX_MESSAGE = "The index's newest state is incomplete or damaged. The server's log has the cause."


def create_app(settings: ServerSettings | None = None) -> FastAPI:
    """Open the index and return the application. By default, `settings` are read from the environment."""
    settings = settings or ServerSettings.from_environment()
    admin_key = AdminKey.from_environment()
    live_index = LiveIndex(settings)
    resources = ExitStack()
    monitor = SearchMonitor(live_index, settings.query_log_path)

    @asynccontextmanager
    async def manage_lifespan(_: FastAPI) -> AsyncIterator[None]:
        with live_index.watch_directory(), resources:
            yield

    app = FastAPIOffline(
        title="xsearch",
        version=VERSION,
        lifespan=manage_lifespan,
        responses={"4XX": {"model": schemas.Error, "description": "The cause of the error."}},
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        redirect_slashes=False,
    )
    add_exception_handlers(app, monitor)
    add_middleware(app, settings, monitor)
    runner = SearchRunner()
    _add_search_routes(app, live_index, runner, monitor)
    _add_product_routes(app, live_index, runner)
    if admin_key:
        # Imported lazily, because a read-only server does not need the libraries of a build.
        from xsearch.server.update_routes import add_update_routes
        from xsearch.server.updater import Updater

        add_update_routes(app, resources.enter_context(closing(Updater(live_index.directory.path))), admin_key)
    _add_monitoring_routes(app, live_index, monitor)
    _add_page_routes(app)
    add_product_id_examples(app, live_index)
    return app


def _add_search_routes(app: FastAPI, live_index: LiveIndex, runner: SearchRunner, monitor: SearchMonitor) -> None:
    search_parameters = describe_search_parameters(schemas.SearchQueryParameters)
    suggest_parameters = describe_search_parameters(schemas.SuggestParameters)

    @app.get("/search", response_model=schemas.Results, openapi_extra={"parameters": search_parameters})
    async def search_products(request: Request) -> Response:
        """Return the same JSON as `xsearch query --json`."""
        parameters = parse_search_parameters(request, schemas.SearchQueryParameters)
        index = await live_index.get_latest_index()
        search_request = parameters.to_search_request(get_preferred_language(request, index))

        def create_response() -> Response:
            (results,) = index.search_batch([parameters.q], search_request)
            monitor.record_search(results, parameters.is_new_query)
            return create_json_response(results.to_dict(), headers={"vary": "Accept-Language"})

        return await runner.run_search(create_response, index.is_fast_request(parameters.q, search_request))

    @app.get("/suggest", response_model=schemas.Suggestions, openapi_extra={"parameters": suggest_parameters})
    async def suggest_queries(request: Request) -> Response:
        """Complete an unfinished query in its own language. Each suggestion has matches. The query is not logged."""
        parameters = parse_search_parameters(request, schemas.SuggestParameters)
        index = await live_index.get_latest_index()
        conditions = list(filter(None, parameters.where))
        prefer = parameters.prefer or get_preferred_language(request, index)

        def create_response() -> Response:
            suggestions = index.suggest(parameters.q, parameters.k, parameters.lang, conditions, prefer=prefer)
            return create_json_response(suggestions.to_dict(), headers={"vary": "Accept-Language"})

        is_fast = index.is_fast_request(parameters.q, SearchRequest(where=conditions))
        return await runner.run_search(create_response, is_fast)

    @app.post("/search/batch", response_model=schemas.BatchResults)
    async def search_batch(request: Request, body: schemas.BatchRequest) -> Response:
        """Search for several queries with the same options, and return their results in order."""
        index = await live_index.get_latest_index()
        search_request = body.to_search_request(get_preferred_language(request, index))
        body.check_size()

        def create_response() -> Response:
            batch_results = index.search_batch(body.queries, search_request)
            for results in batch_results:
                monitor.record_search(results, body.is_new_query)
            return create_json_response({"results": [results.to_dict() for results in batch_results]})

        return await runner.run_search(create_response, is_fast=False)


def _add_product_routes(app: FastAPI, live_index: LiveIndex, runner: SearchRunner) -> None:
    @app.get("/products/{id:path}/similar", response_model=schemas.Results)
    async def find_similar_products(id: str, parameters: Annotated[schemas.PageParameters, Query()]) -> Response:
        """Return the products most similar to this one, excluding its variants."""
        index = await live_index.get_latest_index()
        search_request = SearchRequest(parameters.k, where=parameters.conditions, offset=parameters.offset)

        def create_response() -> Response:
            results = index.similar(id, parameters.k, parameters.conditions, offset=parameters.offset)
            return create_json_response(results.to_dict())

        return await runner.run_search(create_response, index.is_fast_request("", search_request))

    @app.get("/products/{id:path}", response_model=schemas.Product)
    async def get_product(id: str) -> Response:
        """Return the product with this id."""
        index = await live_index.get_latest_index()
        product = index.product(id)
        return create_json_response({"id": product.id, "fields": product.fields})


def _add_monitoring_routes(app: FastAPI, live_index: LiveIndex, monitor: SearchMonitor) -> None:
    @app.get("/health")
    async def get_health() -> schemas.Health:
        """Return the state of the index. A stale index still serves searches, so the status code is always 200."""
        index, is_stale = await live_index.get_latest_index(), bool(live_index.problem)
        info = index.get_info()
        return schemas.Health(
            status="stale" if is_stale else "ok",
            problem=STALE_INDEX_MESSAGE if is_stale else None,
            products=info.product_count,
            built=info.built_at,
            updated=info.updated_at,
            languages=index.languages,
            fields=index.fields,
            option_fields=info.option_fields,
            currencies=index.currencies,
        )

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def get_metrics() -> Response:
        """Return the metrics in the Prometheus text format."""
        return Response(monitor.render_metrics(), media_type=CONTENT_TYPE_LATEST)


class _PageFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        """Make the browser revalidate each module, so that it never mixes those of two versions."""
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"
        return response


def _add_page_routes(app: FastAPI) -> None:
    app.mount("/page", _PageFiles(directory=PAGE_DIRECTORY))

    @app.get("/", include_in_schema=False)
    async def get_search_page() -> Response:
        return FileResponse(PAGE_DIRECTORY / "index.html", headers=PAGE_HEADERS)
