"""`Index`, the public interface for searching. It is a facade over `Searcher`, whose components stay private."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

from xsearch.analysis.language import AUTO_LANGUAGE
from xsearch.encoders.student import Student
from xsearch.index.directory import IndexDirectory
from xsearch.query.request import DEFAULT_SUGGESTION_COUNT, SearchRequest
from xsearch.search.request_cost import is_fast_request
from xsearch.search.results import Hit, Results
from xsearch.search.searcher import Searcher
from xsearch.search.suggester import Suggestions
from xsearch.util.errors import XSearchError
from xsearch.vectors.gpu_index import GpuIndex
from xsearch.vectors.searcher import GpuIndexFactory

MAX_BATCH_QUERIES = 512
MAX_BATCH_HITS = 20_000


@dataclass(frozen=True)
class IndexInfo:
    path: Path
    format_version: int
    generation: str  # its name
    built_at: str  # ISO 8601
    updated_at: str | None  # the time of the log's last entry
    logged_change_count: int
    row_version: tuple[int, int]  # changes when an update adds or deletes a row, and not when it changes a value
    product_count: int
    size_bytes: int
    column_summary: str  # which column of the catalog became which field
    option_fields: list[str]
    notes: dict[str, int]  # rows that were skipped or not fully read, by reason
    teacher_name: str
    dimension: int
    vector_index: str  # a description of its type and device
    is_on_gpu: bool
    tuned_recall: float | None
    student_names: dict[str, str]  # by language


class Index:
    """A snapshot of an index, which later updates do not change. It is thread-safe."""

    def __init__(self, searcher: Searcher, reopen_searcher: Callable[[], Searcher] | None = None) -> None:
        self._searcher = searcher
        self._reopen_searcher = reopen_searcher or partial(Searcher.from_path, searcher.directory.path)

    @classmethod
    def open(
        cls,
        path: str | Path | None = None,
        *,
        students: Iterable[str | Path | Student] = (),
        device: str = "auto",
        expose: Sequence[str] | None = None,
    ) -> "Index":
        """With `expose`, only the standard fields and the named ones are returned, filtered, sorted and faceted."""
        open_searcher = partial(Searcher.from_path, IndexDirectory(path).path, tuple(students), device, expose)
        return cls(open_searcher(), open_searcher)

    def refresh(self) -> "Index":
        """Return a snapshot with the latest products, which is this one if none has changed."""
        searcher = self._searcher
        if searcher.directory.read_current_generation_name() == searcher.generation.path.name:
            with suppress(XSearchError):  # The generation or its log was replaced just now.
                return self.replay_log()
        return Index(self._reopen_searcher(), self._reopen_searcher)

    def replay_log(self) -> "Index":
        """Return a snapshot with the latest updates of this generation. Unlike `refresh`, this never loads another."""
        snapshot = self._searcher.snapshot.replay_log()
        if snapshot is self._searcher.snapshot:
            return self
        return Index(self._searcher.with_snapshot(snapshot), self._reopen_searcher)

    def __len__(self) -> int:
        return self._searcher.product_count

    @property
    def languages(self) -> list[str]:
        """The codes of the languages that queries may be in."""
        return self._searcher.languages

    @property
    def fields(self) -> list[str]:
        return self._searcher.fields

    @property
    def currencies(self) -> list[str]:
        return self._searcher.filters.currencies

    def search(
        self, query: str | None = "", k: int = 10, lang: str = AUTO_LANGUAGE, where: Sequence[str] = (), **options: Any
    ) -> Results:
        """Search for `query`, or browse if it is blank. `options` are the other fields of `SearchRequest`."""
        return self._searcher.search([query or ""], SearchRequest(k, lang or AUTO_LANGUAGE, where, **options))[0]

    def search_many(self, queries: Iterable[str], **options: Any) -> Iterator[Results]:
        """Yield the results that `search` would return for each query, computed in batches."""
        request = SearchRequest(**options)
        for batch in batched(queries, compute_batch_size(request)):
            yield from self._searcher.search(batch, request)

    def search_batch(self, queries: Sequence[str], request: SearchRequest) -> list[Results]:
        return self._searcher.search(queries, request)

    def suggest(
        self,
        query: str,
        k: int = DEFAULT_SUGGESTION_COUNT,
        lang: str = AUTO_LANGUAGE,
        where: Sequence[str] = (),
        *,
        prefer: str | None = None,
    ) -> Suggestions:
        """Return up to `k` completions of `query` in its own language. Each has matches under `where`."""
        return self._searcher.suggester.suggest_queries(
            query, SearchRequest(k, lang or AUTO_LANGUAGE, where, prefer=prefer)
        )

    def similar(self, product_id: str, k: int = 10, where: Sequence[str] = (), *, offset: int = 0) -> Results:
        """Return the products most similar to this one, except its own variants."""
        return self._searcher.find_similar(product_id, SearchRequest(k, where=where, offset=offset))

    def product(self, product_id: str) -> Hit:
        return self._searcher.get_product(product_id)

    def check_request(self, request: SearchRequest) -> None:
        """Raise the error that every query with this `request` would raise."""
        self._searcher.check_request(request)

    def is_fast_request(self, query: str, request: SearchRequest) -> bool:
        """Return whether this search is expected to take only a few milliseconds, and to load no field."""
        return is_fast_request(query, request, self._searcher.snapshot, self._searcher.filters)

    def verify_checksums(self) -> None:
        """Verify every file now. Otherwise each is verified on first use."""
        self._searcher.generation.verify()
        for student in self._searcher.query_processor.students.values():
            student.verify()

    def get_info(self) -> IndexInfo:
        searcher, snapshot = self._searcher, self._searcher.snapshot
        manifest, students = searcher.generation.manifest, searcher.query_processor.students
        return IndexInfo(
            path=searcher.directory.path,
            format_version=searcher.generation.format_version,
            generation=searcher.generation.path.name,
            built_at=manifest.built_at,
            updated_at=snapshot.updated_at,
            logged_change_count=snapshot.change_count,
            row_version=(snapshot.row_count, snapshot.product_count),
            product_count=snapshot.product_count,
            size_bytes=searcher.generation.size_bytes + snapshot.log_position.end,
            column_summary=manifest.column_summary,
            option_fields=snapshot.option_fields,
            notes=manifest.notes,
            teacher_name=manifest.space.teacher_name,
            dimension=manifest.space.dimension,
            vector_index=searcher.describe_vector_index(),
            is_on_gpu=searcher.vector_searcher.gpu_index is not None,
            tuned_recall=manifest.vector_index.tuned_recall,
            student_names={code: students[code].name for code in searcher.languages[1:]},
        )

    def load_gpu_index(self, device: str, create_index: GpuIndexFactory = GpuIndex) -> None:
        """If `device` is `cuda`, copy the vectors to the GPUs and search them there."""
        self._searcher.vector_searcher.load_gpu_index(device, create_index)

    def close_gpu_index(self) -> None:
        """Free the GPU memory. Searches, including those in progress, continue on the CPU."""
        self._searcher.vector_searcher.close_gpu_index()


def compute_batch_size(request: SearchRequest) -> int:
    return max(1, min(MAX_BATCH_QUERIES, MAX_BATCH_HITS // (request.k + request.offset)))
