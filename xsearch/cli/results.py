"""Print search results as tables in the terminal."""

from typing import Any

from rich.text import Text

from xsearch.analysis.language import load_language
from xsearch.catalog.standard_fields import AVAILABILITY, BRAND, CURRENCY, OPTIONS, PRICE, SOLD_OUT, TITLE, list_values
from xsearch.cli.terminal import create_table, escape_control_characters, print_renderables
from xsearch.search.results import Hit, Results

MAX_CELL_LENGTH = 200  # characters


def print_results(results: Results, mark_related: bool = True) -> None:
    """`mark_related` labels the hits that are not matches."""
    print_renderables(*_format_summary(results))
    if results.words:
        _print_translations(results.words)
    if results.hits:
        _print_hits(results.hits, mark_related=mark_related)
    for field_name, value_counts in (results.facets or {}).items():
        counts_text = ", ".join(f"{entry['value']} ({entry['count']:,})" for entry in value_counts)
        print_renderables("", f"{field_name}: {counts_text or 'no values'}")
        if stats := (results.facet_stats or {}).get(field_name):
            print_renderables(f"{field_name} ranges from {stats['min']} to {stats['max']}.")


def _format_summary(results: Results) -> list[str]:
    """Return the lines that precede the tables."""
    if results.query.strip():
        language_name = load_language(results.language).name
        heading = f'Understood as "{results.english}" ({language_name})'
    else:
        heading = "Browsed the catalog"
    lines = [f"{heading}, in {results.took_ms:.1f} ms.", *results.notes]  # The notes name any relaxed words.
    if results.did_you_mean:
        lines.append(f'Did you mean "{results.did_you_mean}"? These are its results.')
    if results.vector_search is not None:
        lines.append(f"Vector search: {results.vector_search}.")
    if results.filters:
        lines.append(f"Filter from the query: {', '.join(results.filters)} (--no-query-price turns it off).")
    if results.matches is not None:
        noun = "match" if results.matches == 1 else "matches"
        lines.append(f"{results.matches:,} {noun}.")
    if results.weak:
        lines.append("No good match. These are the nearest products." if results.hits else "No good match.")
    return lines


def _print_translations(words: list[dict[str, Any]]) -> None:
    """Print `Results.words`, with one row per query word."""
    rows = []
    for word in words:
        surface_form = f"{word['typed']} (head)" if word["head"] else word["typed"]
        senses = ", ".join(f"{sense['english']} {sense['weight']:g}" for sense in word["senses"])
        rows.append([surface_form, word["read_as"], word["how"], senses])
    print_renderables("", create_table(["Typed", "Read as", "How", "English"], rows), "")


def _print_hits(hits: list[Hit], mark_related: bool) -> None:
    """Print one row per hit, omitting the columns that are empty in every row."""
    has_related_hits = mark_related and not all(hit.is_match for hit in hits)
    columns: dict[str, list[str | Text]] = {
        ">Score": [f"{hit.score:.2f}" for hit in hits] if any(hit.score for hit in hits) else [],
        "Kind": ["match" if hit.is_match else "related" for hit in hits] if has_related_hits else [],
        "Id": [hit.id[:MAX_CELL_LENGTH] for hit in hits],
        "Title": [_format_title(hit) for hit in hits],
        ">Price": [_format_price(hit) for hit in hits],
        "Matched": [" ".join(hit.matched)[:MAX_CELL_LENGTH] for hit in hits],
    }
    score_parts = [hit.parts or {} for hit in hits]
    for part_name in dict.fromkeys(name for parts in score_parts for name in parts):
        columns[f">{part_name.capitalize()}"] = [f"{parts.get(part_name, 0):.2f}" for parts in score_parts]
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    print_renderables(create_table(list(columns), zip(*columns.values(), strict=True)))


def _format_title(hit: Hit) -> Text:
    """Return the title with the matched words in bold, followed by the brand, options and availability."""
    title = str(hit.fields.get(TITLE) or "")[:MAX_CELL_LENGTH]
    text = Text(escape_control_characters(title))
    text.highlight_words([escape_control_characters(word) for word in hit.matched if word], "bold")

    details = []
    brand = ", ".join(list_values(hit.fields.get(BRAND)))[:MAX_CELL_LENGTH]
    if brand.lower() not in title.lower():
        details.append(brand)
    if options := hit.fields.get(OPTIONS):
        details.append(str(options))
    if hit.fields.get(AVAILABILITY) == SOLD_OUT:
        details.append(SOLD_OUT)
    if details:
        details_text = ", ".join(details)[:MAX_CELL_LENGTH]
        text.append(escape_control_characters(f" ({details_text})"), "dim")
    return text


def _format_price(hit: Hit) -> str:
    price = hit.fields.get(PRICE)
    if not isinstance(price, int | float):
        return ""
    return f"{price:,.2f} {hit.fields.get(CURRENCY) or ''}".strip()
