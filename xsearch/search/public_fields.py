"""Check whether an indexed word or term occurs in a public field.

The postings do not record a term's field, so the stored fields of a sample of its rows are read. A word that is not
found in the sample counts as private: an error can withhold a public word, but never reveals a private one.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from xsearch.analysis.analyzer import analyze_text, stem_word
from xsearch.analysis.language import ENGLISH
from xsearch.analysis.normalizer import fold_text
from xsearch.analysis.tokenizer import split_words
from xsearch.index.inverted_index import MAX_IMPACT
from xsearch.query.resources import PostingsReader
from xsearch.util.arrays import Ints, Mask

# Rows per sample. The next sample is read only if the previous one has no occurrence. The last is large, because a
# rare word may share its stem, and so its postings, with a frequent one.
WORD_SAMPLE_SIZES = (2, 32, 512)
# These are smaller, because a term is found by analyzing whole fields, which is slower than a substring search.
TERM_SAMPLE_SIZES = (2, 32)

# The JSON types that can contain words.
_TEXT_TYPES = frozenset({str, list, dict})


class PublicDocuments(Protocol):
    def read_documents(self, rows: Ints, /) -> tuple[list[str], list[dict[str, Any]]]:
        """Return the product id and the public fields of each of `rows`."""


class PublicFields:
    def __init__(self, postings: PostingsReader, documents: PublicDocuments, live_rows: Mask | None = None) -> None:
        """Only the rows in the mask `live_rows` are read. None stands for all rows."""
        self._postings = postings
        self._documents = documents
        self._live_rows = live_rows

    def contains_word(self, word: str) -> bool:
        """Return whether a public field has the unstemmed `word`. Another word with the same stem does not count."""
        for texts in self._iterate_samples(stem_word(word), WORD_SAMPLE_SIZES):
            folded_text = " ".join([fold_text(text, ENGLISH) for text in texts])
            # The tokenizer is slow, so it gets only the chunks with `word` as a substring. It reads `men's` as `mens`.
            if word in folded_text.replace("'", ""):
                chunks = [chunk for chunk in set(folded_text.split()) if word in chunk.replace("'", "")]
                if word in split_words(" ".join(chunks), ENGLISH):
                    return True
        return False

    def contains_term(self, term: str) -> bool:
        """Return whether the analysis of a public field yields the index term `term`."""
        return any(
            term in analyzed.terms or term in analyzed.extra_terms
            for texts in self._iterate_samples(term, TERM_SAMPLE_SIZES)
            for analyzed in map(analyze_text, texts)
        )

    def _iterate_samples(self, term: str, sample_sizes: Sequence[int]) -> Iterator[set[str]]:
        """Yield, for each of `sample_sizes`, the distinct public texts of that many live rows that contain `term`.

        A sample is evenly spaced from the highest impact to the lowest. The highest impacts alone could all come from
        private tags, while a public description has the term too.
        """
        term_id = self._postings.get_term_id(term)
        if term_id < 0:
            return
        rows, payloads = self._postings.get_postings(term_id)
        if self._live_rows is not None:
            is_live = self._live_rows[rows]
            rows, payloads = rows[is_live], payloads[is_live]
        if not len(rows):
            return
        order = np.argsort(MAX_IMPACT - (payloads & MAX_IMPACT), kind="stable")
        for sample_size in sample_sizes:
            is_exhaustive = sample_size >= len(rows)
            sample = order if is_exhaustive else order[np.arange(sample_size) * (len(rows) - 1) // (sample_size - 1)]
            _, documents = self._documents.read_documents(rows[sample])
            yield {str(value) for fields in documents for value in fields.values() if type(value) in _TEXT_TYPES}
            if is_exhaustive:
                return
