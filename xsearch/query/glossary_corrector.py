"""Correct a typo in a glossary term of several words. `SpellChecker` corrects a term that is typed as one word."""

from xsearch.analysis.tokenizer import WORD
from xsearch.query.segmenter import MAX_TOKENS_PER_GLOSSARY_KEY, Segment
from xsearch.query.word_parser import WordParser


class GlossaryCorrector:
    def __init__(self, parser: WordParser) -> None:
        self._parser = parser

    def join_misspelled_terms(self, segments: list[Segment]) -> list[Segment]:
        """Return `segments` with each span that is one edit from a glossary term replaced by that term."""
        segments = segments.copy()
        for length in range(min(len(segments), MAX_TOKENS_PER_GLOSSARY_KEY), 1, -1):
            # Right to left, so that a replacement does not shift the spans that are still to be checked.
            for start in range(len(segments) - length, -1, -1):
                span = segments[start : start + length]
                if len(span) == length and (term := self._find_term(span)):
                    tokens = [token for segment in span for token in segment.tokens]
                    segments[start : start + length] = [span[-1]._replace(text=term, tokens=tokens)]
        return segments

    def _find_term(self, span: list[Segment]) -> str | None:
        """Return the glossary term that `span` misspells. A span whose words are all known is not misspelled."""
        words = [segment.text for segment in span]
        if any(segment.kind != WORD for segment in span) or all(map(self._parser.is_known_word, words)):
            return None
        matches = self._parser.spell_checker.find_glossary_terms("".join(words), 1)
        # If the term is as short as one of the words, the edit would delete another word.
        return next((term for term, _ in matches if len(term) > max(map(len, words))), None)
