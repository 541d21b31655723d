"""The values of `Concept.match_type`: how a query word was matched to its translations. `explain` reports them."""

EXACT = "exact"
INFLECTED = "inflected"  # a suffix rule gives a known word
RESPELLED = "respelled"  # the language's respelling rules give a known word
COMPOUND = "compound"  # one part of a compound word
CORRECTED = "corrected"  # a typo
COMPLETED = "completed"  # a prefix of a known word
UNKNOWN = "unknown"
GLOSSARY = "glossary"  # an entry in the index's glossary
PHRASE = "phrase"  # several words that are translated together
NEGATED = "negated"  # a word with a negator or a negating suffix
MODEL_CODE = "code"  # a model number
