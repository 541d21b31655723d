"""Run searches on one snapshot of an index. The command line, Python and HTTP all use this class."""

import time
import weakref
from collections.abc import Iterable, Sequence
from copy import copy
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from xsearch.analysis.language import AUTO_LANGUAGE, ENGLISH_CODE
from xsearch.catalog.standard_fields import BRAND, STOCK, TITLE
from xsearch.encoders.student import Student, load_student
from xsearch.index.directory import IndexDirectory
from xsearch.index.extended_inverted_index import ExtendedInvertedIndex
from xsearch.index.inverted_index import InvertedIndex
from xsearch.index.snapshot import Snapshot
from xsearch.query.brands import Brands
from xsearch.query.cooccurrence import Cooccurrences
from xsearch.query.pipeline import Catalog
from xsearch.query.processor import ProcessedQuery, QueryProcessor
from xsearch.query.request import SearchRequest, validate_query
from xsearch.query.resources import TermStatistics
from xsearch.query.translated_query import TranslatedQuery
from xsearch.search.compiled_query import CompiledQuery, QueryCompiler
from xsearch.search.document_reader import DocumentReader
from xsearch.search.filters import Filters, resolve_field
from xsearch.search.highlighter import Highlighter
from xsearch.search.matching.matcher import Matcher
from xsearch.search.page_collector import Page, PageCollector
from xsearch.search.parameters import SearchParameters, SearchScope
from xsearch.search.public_fields import PublicFields
from xsearch.search.public_vocabulary import PublicStatistics
from xsearch.search.ranker import Ranker
from xsearch.search.results import (
    Hit,
    Results,
    explain_translation,
    format_facet_stats,
    format_facets,
)
from xsearch.search.scorer import Scorer
from xsearch.search.suggester import Suggester
from xsearch.search.variants import VariantGroups
from xsearch.taxonomy.training import open_product_types
from xsearch.util.errors import UnknownProductError
from xsearch.util.timing import NULL_TIMER, StageTimer
from xsearch.vectors.cpu_index import CpuIndex
from xsearch.vectors.scalar_quantizer import MEANS_FILE, ScalarQuantizer
from xsearch.vectors.searcher import VectorSearcher
from xsearch.vectors.store import VectorStore

SCORE_DECIMALS = 4
# The parts of a score are rounded, so their sum may differ from it by this much.
MAX_EXPLANATION_ERROR = 0.001


class Searcher:
    def __init__(
        self,
        directory: IndexDirectory,
        snapshot: Snapshot,
        students: Sequence[Student] = (),
        expose: Sequence[str] | None = None,
    ) -> None:
        self.directory = directory
        self.generation = generation = snapshot.generation
        self.parameters = SearchParameters.from_settings(generation.manifest.vector_index)
        self._exposed_fields = None if expose is None else _resolve_exposed_fields(expose, snapshot.fields)

        self.inverted_index = InvertedIndex(generation)
        self.store = VectorStore.from_generation(generation)
        self._quantizer = ScalarQuantizer.from_generation(generation)
        self.product_types = open_product_types(generation)
        self.vector_searcher = VectorSearcher(self.store, CpuIndex.from_generation(generation))
        self.query_processor = QueryProcessor(directory, generation, self.inverted_index, students)
        self._attach_snapshot(snapshot, previous=None)

    def with_snapshot(self, snapshot: Snapshot) -> "Searcher":
        """Return a searcher for a later `snapshot` of the same generation. It shares the caches that still apply."""
        searcher = copy(self)
        searcher._attach_snapshot(snapshot, self.snapshot)
        return searcher

    def _attach_snapshot(self, snapshot: Snapshot, previous: Snapshot | None) -> None:
        self.snapshot = snapshot
        self.documents = DocumentReader(snapshot, self._exposed_fields)
        self.fields = self.documents.fields
        self.filters = Filters(snapshot, self.fields)
        if previous is None or snapshot.row_count > previous.row_count:
            self._append_rows(first_added_index=len(previous.added_products) if previous else 0)
        if previous is None or snapshot.row_count > previous.row_count or snapshot.live_rows is not previous.live_rows:
            self._update_query_processor()
        space = self.generation.manifest.space
        self.scorer = Scorer(self.inverted_index, self.store, self._quantizer, snapshot.is_sold_out, space)
        self.ranker = Ranker(self.vector_searcher, self.scorer, self.groups)
        self.page_collector = PageCollector(
            snapshot,
            self.filters,
            self.groups,
            self.query_compiler,
            self.matcher,
            self.scorer,
            self.ranker,
            self.parameters,
        )
        self.suggester = Suggester(self.query_processor, self.page_collector, self._brand_names, space.dimension)

    def _append_rows(self, first_added_index: int) -> None:
        """Extend the structures that have an entry per row with the snapshot's added products from that index on."""
        if products := self.snapshot.added_products[first_added_index:]:
            vectors = self.snapshot.stack_added_vectors(first_added_index)
            self.inverted_index = ExtendedInvertedIndex(self.inverted_index, products)
            self.store = self.store.with_vectors(vectors)
            self.product_types = self.product_types.with_rows([product.type_ids for product in products])
            self._quantizer = self._quantizer.with_vectors(vectors, self.generation.read_array(MEANS_FILE))
        self.query_compiler = QueryCompiler(self.inverted_index)
        self.groups = VariantGroups(self.snapshot.group_ids)
        space = self.generation.manifest.space
        self._brand_names = self.snapshot.get_doc_values(BRAND).keys.key_id_by_key if BRAND in self.fields else ()
        self.matcher = Matcher(self.inverted_index, self.product_types, self.groups, space, self._brand_names)

    def _update_query_processor(self) -> None:
        statistics: TermStatistics = self.inverted_index
        if self._exposed_fields is not None:
            # The query caches form reference cycles. With a strong reference, each replaced processor would keep its
            # snapshot's arrays until a garbage collection.
            self._processor_documents = self.documents
            public_fields = PublicFields(self.inverted_index, weakref.proxy(self.documents), self.snapshot.live_rows)
            statistics = PublicStatistics(statistics, public_fields)
        brands = Brands(self._brand_names, self.inverted_index) if self._brand_names else None
        catalog = Catalog(statistics, brands, Cooccurrences(self.inverted_index))
        self.query_processor = self.query_processor.with_catalog(catalog)

    @classmethod
    def from_path(
        cls,
        path: str | Path | None = None,
        students: Iterable[str | Path | Student] = (),
        device: str = "auto",
        expose: Sequence[str] | None = None,
    ) -> "Searcher":
        directory = IndexDirectory(path)
        snapshot = directory.open_snapshot()
        loaded_students = [student if isinstance(student, Student) else load_student(student) for student in students]
        searcher = cls(directory, snapshot, loaded_students, expose)
        searcher.vector_searcher.load_gpu_index(device)
        return searcher

    @property
    def product_count(self) -> int:
        return self.snapshot.product_count

    @property
    def languages(self) -> list[str]:
        return [ENGLISH_CODE, *sorted(self.query_processor.compatible_languages)]

    def describe_vector_index(self) -> str:
        if gpu_index := self.vector_searcher.gpu_index:
            return gpu_index.description
        if not self.vector_searcher.cpu_index.nlist:
            return "CPU, exact"
        return f"CPU, {self.generation.manifest.vector_index.factory}, nprobe {self.parameters.nprobe}"

    def check_request(self, request: SearchRequest) -> None:
        """Raise the error that every query with this `request` would raise."""
        self.query_processor.check_language(request.lang)
        self.filters.build_mask(request.where)
        for name in request.facets:
            self.filters.resolve_field(name)
        if request.sort_field:
            self.filters.resolve_field(request.sort_field)
        else:
            request.get_hit_limit(self.product_count)

    def compile_queries(self, queries: Sequence[ProcessedQuery], timer: StageTimer = NULL_TIMER) -> list[CompiledQuery]:
        vectors = self.query_processor.encode(queries)
        timer.end_stage("encode")
        return list(map(self.query_compiler.compile_query, [query.translation for query in queries], vectors))

    def search(self, texts: Sequence[str], request: SearchRequest, timer: StageTimer = NULL_TIMER) -> list[Results]:
        """Return the results of each of `texts`. A blank text browses."""
        non_blank_texts = [text for text in texts if text.strip()]
        results = iter(self._search_texts(non_blank_texts, request, timer) if non_blank_texts else ())
        return [next(results) if text.strip() else self._browse(text, request) for text in texts]

    def _browse(self, blank_text: str, request: SearchRequest) -> Results:
        start_time = time.perf_counter()
        text = validate_query(blank_text, allow_blank=True)
        self.query_processor.require_known_language(request.lang)
        translation = TranslatedQuery(ENGLISH_CODE if request.lang == AUTO_LANGUAGE else request.lang, (), None, ())
        query = ProcessedQuery(text, text, translation, None)
        (page,) = self.page_collector.collect_pages([query], [None], request, NULL_TIMER)
        (hits,) = self._read_hits([page], request.explain)
        return _create_results(query, page, hits, request.explain, _compute_milliseconds(start_time, 1))

    def _search_texts(self, texts: Sequence[str], request: SearchRequest, timer: StageTimer) -> list[Results]:
        """Run each stage for all `texts` in turn, so that its code and data stay in the processor's cache."""
        start_time = time.perf_counter()
        queries = self.query_processor.process_queries(texts, request)
        timer.end_stage("gloss")
        compiled_queries = self.compile_queries(queries, timer)
        pages = self.page_collector.collect_pages(queries, compiled_queries, request, timer)
        timer.end_stage("fuse")
        hits_by_query = self._read_hits(pages, request.explain)
        timer.end_stage("hits")

        took_ms = _compute_milliseconds(start_time, len(texts))
        return list(map(_create_results, queries, pages, hits_by_query, repeat(request.explain), repeat(took_ms)))

    def _read_hits(self, pages: list[Page], explain: bool) -> list[list[Hit]]:
        """Read the documents of all pages in one call."""
        ids, fields = self.documents.read_documents(np.concatenate([page.hits.rows for page in pages]))
        scores = np.concatenate([page.hits.scores for page in pages], dtype=float).round(SCORE_DECIMALS).tolist()
        highlighters: list[Highlighter | None] = []
        match_flags: list[bool] = []
        for page in pages:
            rows, _, match_count, _ = page.hits
            highlighters += [Highlighter(page.query.translation) if page.query else None] * len(rows)
            match_flags += [True] * match_count + [False] * (len(rows) - match_count)
        parts: Iterable[dict[str, float] | None] = repeat(None)
        if explain:
            parts = [hit_parts for page in pages for hit_parts in self._explain_scores(page)]
        hits = map(Hit, ids, scores, fields, parts, highlighters, match_flags)
        return [list(islice(hits, len(page.hits.rows))) for page in pages]

    def _explain_scores(self, page: Page) -> list[dict[str, float]]:
        rows, scores, _, _ = page.hits
        if page.query is None:
            return [{} for _ in rows]
        explanations = self.scorer.explain_scores(page.query, rows)
        for parts, score in zip(explanations, scores.tolist(), strict=True):
            if (reduction := score - sum(parts.values())) < -MAX_EXPLANATION_ERROR:
                parts["capped"] = round(reduction, SCORE_DECIMALS)
        return explanations

    def find_similar(self, product_id: str, request: SearchRequest) -> Results:
        """Return the products whose vectors are nearest to this product's, except its own variants."""
        start_time = time.perf_counter()
        row = self._find_row(product_id)
        group_ids = self.groups.group_ids
        scope = SearchScope(self.filters.build_mask(request.where, group_ids != group_ids[row]))
        vector = self.store.read_vectors(np.array([row]))[0]
        query = self.query_compiler.compile_query(TranslatedQuery(ENGLISH_CODE, (), None, ()), vector)
        hit_limit = request.get_hit_limit(self.product_count)
        (collector,) = self.ranker.rank_queries([query], scope, self.parameters, hit_limit)

        page_slice = slice(request.offset, hit_limit)
        ids, fields = self.documents.read_documents(collector.rows[page_slice])
        hits = list(map(Hit, ids, collector.scores[page_slice].astype(float).round(SCORE_DECIMALS).tolist(), fields))
        title = self._read_product(row).fields.get(TITLE) or ""
        notes = self.filters.get_currency_notes(request.where, None)
        took_ms = _compute_milliseconds(start_time, 1)
        return Results(str(product_id), ENGLISH_CODE, title, not hits, took_ms, hits, notes=notes)

    def get_product(self, product_id: str) -> Hit:
        return self._read_product(self._find_row(product_id))

    def _read_product(self, row: int) -> Hit:
        (product_id,), (fields,) = self.documents.read_documents(np.array([row]))
        return Hit(product_id, 1.0, fields, is_match=True)

    def _find_row(self, product_id: str) -> int:
        (row,) = self.snapshot.find_rows([str(product_id)]).tolist()
        if row < 0:
            raise UnknownProductError(f'The index has no product with the id "{product_id}".')
        return row


def _create_results(query: ProcessedQuery, page: Page, hits: list[Hit], explain: bool, took_ms: float) -> Results:
    return Results(
        query=query.original_text,
        language=query.translation.language,
        english=query.translation.english,
        weak=not len(page.matches.rows),
        took_ms=took_ms,
        hits=hits,
        filters=page.price_conditions,
        notes=page.notes,
        relaxed=list(page.relaxed),
        did_you_mean=query.did_you_mean,
        matches=page.match_count,
        facets=None if page.facets is None else format_facets(page.facets),
        facet_stats=None if page.facets is None else format_facet_stats(page.facets),
        words=explain_translation(query.translation) if explain else None,
        vector_search=page.hits.strategy.value if explain else None,
    )


def _resolve_exposed_fields(names: Sequence[str], fields: list[str]) -> list[str]:
    """Return the fields `names`. Exposing the column `Stock` also exposes the field `stock`, and vice versa."""
    exposed_fields = [resolve_field(name, fields) for name in names]
    if STOCK in map(str.lower, exposed_fields):
        exposed_fields += [name for name in fields if name.lower() == STOCK]
    return exposed_fields


def _compute_milliseconds(start_time: float, query_count: int) -> float:
    """Return the mean time per query since `start_time`."""
    return round((time.perf_counter() - start_time) * 1000 / max(1, query_count), 3)
