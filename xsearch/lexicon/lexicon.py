"""A bilingual lexicon, which maps a language's words and phrases to weighted English translations."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from marisa_trie import Trie
from safetensors.numpy import load_file, save

from xsearch.lexicon.vocabulary import Vocabulary
from xsearch.util.arrays import Ints, compute_offsets, deserialize_trie, serialize_trie

# English phrase -> weight in (0, 1], in descending order of weight.
type Translations = Mapping[str, float]

# A weight is quantized to uint8 as `ceil(weight * WEIGHT_SCALE)`.
WEIGHT_SCALE = 255
SPELLING_SEPARATOR = "\t"


@dataclass(frozen=True)
class Lexicon:
    """A sparse matrix in CSR layout, with a row for each foreign key and a column for each English phrase.

    Keys are folded and have no spaces, so `regen jas` and `regenjas` are one entry.
    """

    foreign: Vocabulary
    english: Vocabulary
    offsets: Ints  # the key with trie id `i` has the translations `offsets[i]:offsets[i + 1]`
    english_ids: Ints  # each translation's id in `english.trie`
    weights: Ints  # each translation's quantized weight
    # The texts that differ from their key in diacritics or spaces, each after its key and `SPELLING_SEPARATOR`.
    spellings: Trie
    unsuggested_words: Trie  # offensive words, and those that are no shop vocabulary

    @classmethod
    def build(
        cls,
        entries: Mapping[str, Translations],
        foreign_counts: Mapping[str, float],
        english_counts: Mapping[str, float],
        spelling_by_key: Mapping[str, str] | None = None,
        unsuggested_words: Iterable[str] = (),
    ) -> "Lexicon":
        """Create a lexicon from `entries` and the corpus counts of each language's single words."""
        foreign = Vocabulary.from_counts({key: foreign_counts.get(key, 0) for key in entries})
        default_counts = {phrase: 0.0 for translations in entries.values() for phrase in translations}
        english = Vocabulary.from_counts(default_counts | dict(english_counts))

        rows = [entries[foreign.trie.restore_key(key_id)] for key_id in range(len(entries))]
        english_ids = [english.trie[phrase] for translations in rows for phrase in translations]
        weights = [weight for translations in rows for weight in translations.values()]
        return cls(
            foreign,
            english,
            offsets=compute_offsets([len(translations) for translations in rows]).astype(np.uint32),
            english_ids=np.array(english_ids, np.uint32),
            weights=np.ceil(np.array(weights) * WEIGHT_SCALE).astype(np.uint8),
            spellings=Trie([key + SPELLING_SEPARATOR + text for key, text in (spelling_by_key or {}).items()]),
            unsuggested_words=Trie(sorted(unsuggested_words)),
        )

    @classmethod
    def create_empty(cls) -> "Lexicon":
        return cls.build({}, {}, {})

    @classmethod
    def load(cls, path: Path) -> "Lexicon":
        """Read a file that holds the output of `to_bytes`."""
        arrays = load_file(path)
        foreign = Vocabulary.from_arrays(arrays, "foreign")
        english = Vocabulary.from_arrays(arrays, "english")
        # A lexicon from version 0.1.0 has neither trie.
        tries = [
            deserialize_trie(arrays[name]) if name in arrays else Trie([]) for name in ("spellings", "unsuggested")
        ]
        return cls(foreign, english, arrays["offsets"], arrays["targets"], arrays["weights"], *tries)

    def to_bytes(self) -> bytes:
        """Serialize the lexicon in the safetensors format."""
        arrays = {"offsets": self.offsets, "targets": self.english_ids, "weights": self.weights}
        arrays["spellings"] = serialize_trie(self.spellings)
        arrays["unsuggested"] = serialize_trie(self.unsuggested_words)
        return save(arrays | self.foreign.to_arrays("foreign") | self.english.to_arrays("english"))

    def get_translations(self, key: str) -> Translations:
        """Return the translations of `key`, the most probable first. An unknown key has none."""
        key_id = self.foreign.trie.get(key)
        if key_id is None:
            return {}
        row = slice(self.offsets.item(key_id), self.offsets.item(key_id + 1))
        pairs = zip(self.english_ids[row].tolist(), self.weights[row].tolist(), strict=True)
        get_phrase = self.english.trie.restore_key
        return {get_phrase(english_id): weight / WEIGHT_SCALE for english_id, weight in pairs}

    def get_best_translation(self, key: str) -> str:
        """Return the most probable translation of `key`. Raise `KeyError` if the key is unknown."""
        row_start = self.offsets.item(self.foreign.trie[key])
        return self.english.trie.restore_key(self.english_ids.item(row_start))

    def with_suggestion_data(self, other: "Lexicon") -> "Lexicon":
        """Return this lexicon with the spellings and the unsuggested words of `other`."""
        return replace(self, spellings=other.spellings, unsuggested_words=other.unsuggested_words)

    def get_spelling(self, key: str) -> str:
        """Return the usual spelling of `key`, with its diacritics and spaces."""
        return next(self.iterate_spellings(key + SPELLING_SEPARATOR), (key, key))[1]

    def iterate_spellings(self, prefix: str = "") -> Iterator[tuple[str, str]]:
        """Yield (key, spelling) for the keys that start with `prefix` and differ from their spelling."""
        for item in self.spellings.iterkeys(prefix):
            key, _, spelling = item.partition(SPELLING_SEPARATOR)
            yield key, spelling

    def __iter__(self) -> Iterator[str]:
        return self.foreign.trie.iterkeys()
