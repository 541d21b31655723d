"""Classify all products of a generation."""

from collections import Counter
from functools import cache

import numpy as np

from xsearch.catalog.standard_fields import CATEGORY
from xsearch.index.document_store import DocumentStore
from xsearch.index.generation import Generation
from xsearch.index.inverted_index import ANALYZED_TEXT_HASHES_FILE
from xsearch.taxonomy.categories import parse_category
from xsearch.taxonomy.classifier import TYPES_PER_PRODUCT, ProductClassifier, select_main_types
from xsearch.taxonomy.product_types import TYPE_IDS_FILE, ProductTypes
from xsearch.taxonomy.thesaurus import NO_TYPE, Thesaurus, load_type_thesaurus
from xsearch.taxonomy.type_scorer import TypeScorer
from xsearch.taxonomy.type_vectors import TypeVectors
from xsearch.util.arrays import HashLookup, Ints
from xsearch.vectors.store import VectorStore

# The prototypes are fitted to an evenly spaced sample of at most this many products.
MAX_TRAINING_PRODUCTS = 40_000
PRODUCTS_PER_BATCH = 4096
# A subtype with a category of its own is kept apart from its parent type if the parent's category has at least this
# many products per product of the subtype's, and at most this fraction of their titles names a subtype.
MIN_PARENT_CATEGORY_RATIO = 0.25
MAX_SUBTYPE_TITLE_FRACTION = 0.5


def open_product_types(generation: Generation) -> ProductTypes:
    """Return the stored types. Format 1 stores none, so its products are classified now."""
    if generation.has_file(TYPE_IDS_FILE):
        return ProductTypes.from_files(generation)
    return classify_generation(generation)


def has_current_product_types(generation: Generation) -> bool:
    """Return whether `generation` stores types that come from the installed thesaurus."""
    if not generation.has_file(TYPE_IDS_FILE):
        return False
    return ProductTypes.from_files(generation).thesaurus.to_json() == load_type_thesaurus().to_json()


def classify_generation(
    generation: Generation, previous: Generation | None = None, retrain: bool = False
) -> ProductTypes:
    """Return the types of all products.

    `previous` has the same teacher, so its vectors of names are reused. Unless `retrain` is set, so are its prototypes
    and the types of its products.
    """
    thesaurus, store = load_type_thesaurus(), VectorStore.from_generation(generation)
    previous_types = ProductTypes.from_files(previous) if previous and has_current_product_types(previous) else None
    vectors = previous_types.vectors if previous_types else TypeVectors.from_shape(len(thesaurus), store.dimension)
    get_teacher = cache(lambda: generation.load_teacher().open_on_cpu())
    classifier = ProductClassifier(TypeScorer(thesaurus, vectors, generation.manifest.space, get_teacher))
    if previous and previous_types and not retrain:
        previous_hashes = HashLookup(previous.read_array(ANALYZED_TEXT_HASHES_FILE))
        previous_rows = previous_hashes.find_indexes(generation.read_array(ANALYZED_TEXT_HASHES_FILE))
        type_ids = previous_types.read_type_ids(previous_rows)
        new_rows = np.flatnonzero(previous_rows < 0)
        type_ids[new_rows] = _classify_rows(generation, classifier, new_rows)
    else:
        vectors.clear_examples()
        rows = np.arange(len(store))
        _fit_prototypes(generation, classifier, vectors, rows[:: len(rows) // MAX_TRAINING_PRODUCTS + 1])
        type_ids = _classify_rows(generation, classifier, rows)
    separate_pairs = _find_separate_subtypes(generation, thesaurus, type_ids)
    return ProductTypes.from_type_ids(thesaurus, vectors, type_ids, separate_pairs)


def _classify_rows(
    generation: Generation, classifier: ProductClassifier, rows: Ints, only_certain: bool = False
) -> Ints:
    documents, store = DocumentStore(generation), VectorStore.from_generation(generation)
    type_ids = np.empty((len(rows), TYPES_PER_PRODUCT), np.int16)
    for start in range(0, len(rows), PRODUCTS_PER_BATCH):
        batch = slice(start, start + PRODUCTS_PER_BATCH)
        products = [fields for _, fields in documents.read_documents(rows[batch])]
        type_ids[batch] = classifier.classify_products(products, store.read_vectors(rows[batch]), only_certain)
    return type_ids


def _fit_prototypes(generation: Generation, classifier: ProductClassifier, vectors: TypeVectors, rows: Ints) -> None:
    """Classify `rows` by the vectors of the types' names alone, and take the results as examples."""
    type_ids = select_main_types(_classify_rows(generation, classifier, rows, only_certain=True))
    is_example = type_ids != NO_TYPE
    vectors.fit_prototypes(type_ids[is_example], VectorStore.from_generation(generation), rows[is_example])


def _find_separate_subtypes(generation: Generation, thesaurus: Thesaurus, type_ids: Ints) -> Ints:
    """Return the pairs of a type and a subtype whose categories lie side by side, as `Boots` and `Ski Boots` may."""
    if CATEGORY not in generation.manifest.fields:
        return np.empty((0, 2), np.int16)
    column = DocumentStore(generation).read_column(CATEGORY)
    rows = np.arange(len(column.codes)) if column.row_ids is None else column.row_ids
    paths = [parse_category(str(path), thesaurus) for path in column.values]

    product_counts: Counter[int] = Counter()
    subtype_title_counts: Counter[int] = Counter()
    nested_pairs: set[tuple[int, int]] = set()
    combinations = np.column_stack([column.codes, type_ids[rows, 0], type_ids[rows, 1]])
    for (code, text_type_id, type_id), count in Counter(map(tuple, combinations.tolist())).items():
        if code >= 0 and paths[code].names_one_type and type_id in paths[code].type_ids:
            product_counts[type_id] += count
            if text_type_id != NO_TYPE and type_id in thesaurus.get_ancestor_ids(text_type_id) - {text_type_id}:
                subtype_title_counts[type_id] += count
            nested_pairs.update((upper_id, type_id) for upper_id in paths[code].upper_type_ids)

    pairs = [
        (parent_id, type_id)
        for type_id, product_count in product_counts.items()
        for parent_id in thesaurus.get_ancestor_ids(type_id) - {type_id}
        if not thesaurus.is_top_level(parent_id)
        and product_counts[parent_id] >= MIN_PARENT_CATEGORY_RATIO * product_count
        and subtype_title_counts[parent_id] <= MAX_SUBTYPE_TITLE_FRACTION * product_counts[parent_id]
        and (parent_id, type_id) not in nested_pairs
    ]
    return np.array(sorted(pairs), np.int16).reshape(-1, 2)
