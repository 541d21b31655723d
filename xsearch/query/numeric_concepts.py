"""Create the concepts for numbers, quantities, sizes and model numbers, which need no translation."""

from xsearch.analysis.analyzer import JOINED_PREFIX, create_symbol_term, stem_word
from xsearch.analysis.codes import generate_zero_variants
from xsearch.analysis.letter_sizes import list_size_terms
from xsearch.analysis.tokenizer import SIZE_UNIT, WORD, Token
from xsearch.analysis.units import CONVERSION_TOLERANCE, convert_quantity
from xsearch.query.match_types import EXACT, MODEL_CODE
from xsearch.query.resources import TermStatistics
from xsearch.query.segmenter import Segment, is_public_term
from xsearch.query.translated_query import Concept, Sense

MAX_UNIT_CONVERSIONS = 4
# The weight of an exact unit conversion, and its reduction at the largest rounding error that is tolerated.
CONVERSION_WEIGHT = 0.95
MAX_ROUNDING_PENALTY = 0.15
# The weight of a quantity's number without its unit.
UNITLESS_NUMBER_WEIGHT = 0.6
# A quantity and its unit conversions reach this weight. Its number alone does not.
MIN_QUANTITY_SENSE_WEIGHT = 0.75
# The weight of a model number that a product has as separate terms.
SPLIT_MODEL_NUMBER_WEIGHT = 0.85
# A product may spell out the symbol `+` as this word.
PLUS_WORD = "plus"


def create_number_concept(token: Token, statistics: TermStatistics) -> Concept:
    senses = _find_quantity_senses(token, statistics) if token.unit else (_find_number_sense(token.text, statistics),)
    return Concept(token.surface_form or token.text, (), EXACT, senses, is_word=False)


def create_letter_size_concept(segment: Segment) -> Concept:
    """Return a concept that matches every spelling of the size `segment.text`, such as `XL` and `Extra Large`."""
    size = segment.text
    senses = tuple(Sense(f"{SIZE_UNIT} {size}", terms, 1.0) for terms in list_size_terms(size))
    words = [("" if token.is_attached else " ") + (token.surface_form or token.text) for token in segment.tokens]
    return Concept("".join(words).strip(), (), EXACT, senses, is_word=False, letter_size=size)


def create_symbol_concept(segment: Segment, statistics: TermStatistics) -> Concept | None:
    """Return the concept for a name that ends in a symbol (`s24+`, `c#`), or None if the symbol is punctuation."""
    token = segment.tokens[-1]
    symbol_term = create_symbol_term(token)
    if token.kind == WORD and len(token.text) > 1 and not statistics.get_document_frequency(symbol_term):
        return None
    name, terms = segment.text + token.symbol, _list_separate_terms(segment)
    senses = [Sense(name, (*terms, symbol_term), 1.0)]
    if token.symbol == "+" and statistics.get_bigram_frequency(terms[-1], PLUS_WORD):
        senses.append(Sense(name, (*terms, PLUS_WORD), 1.0))
    return Concept(name, (), MODEL_CODE, tuple(senses), is_word=False)


def create_plus_concept(previous_token: Token, statistics: TermStatistics) -> Concept | None:
    """Return the concept for `plus` in `s24 plus`, or None if no product writes that name as `S24+`."""
    symbol_term = create_symbol_term(previous_token._replace(symbol="+"))
    if not statistics.get_document_frequency(symbol_term):
        return None
    senses = (Sense(PLUS_WORD, (symbol_term,), 1.0), Sense(PLUS_WORD, (PLUS_WORD,), 1.0))
    return Concept(PLUS_WORD, (), MODEL_CODE, senses, is_word=False)


def create_model_number_concept(segment: Segment) -> Concept:
    """Return a concept that matches `segment` as one term (`wh1000`) or as separate terms (`wh`, `1000`)."""
    senses = (
        Sense(segment.text, (JOINED_PREFIX + segment.text,), 1.0),
        Sense(segment.text, _list_separate_terms(segment), SPLIT_MODEL_NUMBER_WEIGHT),
    )
    return Concept(segment.text, (), MODEL_CODE, senses, is_word=False)


def _list_separate_terms(segment: Segment) -> tuple[str, ...]:
    return tuple(stem_word(token.text) if token.kind == WORD else token.text for token in segment.tokens)


def _find_number_sense(number: str, statistics: TermStatistics) -> Sense:
    """Return the sense of `number`. If no product has it, one may have it with other leading zeros."""
    term = number
    if not statistics.get_document_frequency(number):
        term = next((text for text in generate_zero_variants(number) if is_public_term(text, statistics)), number)
    return Sense(number, (term,), 1.0)


def _find_quantity_senses(token: Token, statistics: TermStatistics) -> tuple[Sense, ...]:
    """Return the quantity in `token`, its unit conversions that are in a public field, and its number alone.

    The original quantity is omitted if the catalog has only conversions of it.
    """
    conversions = []
    for (number, unit), relative_error in convert_quantity(token.text, token.unit).items():
        term = number + unit
        if is_public_term(term, statistics):
            weight = CONVERSION_WEIGHT - MAX_ROUNDING_PENALTY * relative_error / CONVERSION_TOLERANCE
            conversions.append(Sense(f"{number} {unit}", (term,), weight))
    conversions.sort(key=lambda sense: -sense.weight)
    senses = conversions[:MAX_UNIT_CONVERSIONS]

    original_term = token.text + token.unit
    if not conversions or statistics.get_document_frequency(original_term):
        english = f"{SIZE_UNIT} {token.text}" if token.unit == SIZE_UNIT else f"{token.text} {token.unit}"
        senses.insert(0, Sense(english, (original_term,), 1.0))
    return (*senses, Sense(token.text, (token.text,), UNITLESS_NUMBER_WEIGHT))
