"""Assemble one language's training corpus, lexicon and evaluation sets."""

from dataclasses import dataclass

from distill.corpus import Corpus
from distill.evaluation import load_unseen_queries, split_held_out
from distill.lexicon import learn_lexicon, merge_lexicons
from distill.pairs import read_corpus
from distill.plan import TrainingPlan
from distill.rule_inference import infer_rules
from distill.sources import PairSource, resolve_sources
from distill.synthetic_pairs import (
    MIN_PHRASE_WORDS,
    extract_catalog_words,
    generate_catalog_phrases,
    generate_lexicon_pairs,
)
from xsearch.analysis.language import Language, list_language_codes, parse_language
from xsearch.encoders.student import RULES_FILE
from xsearch.lexicon.lexicon import Lexicon
from xsearch.util.progress import Reporter

# The minimum length of a pair from `--pairs` that can be held out.
MIN_HELD_OUT_WORDS = 5


@dataclass(frozen=True)
class TrainingData:
    sources: list[PairSource]
    # The training pairs from `--pairs`.
    source_corpus: Corpus
    # The rows of `source_corpus`, followed by the synthetic pairs.
    corpus: Corpus
    lexicon: Lexicon
    # The rules file that was given, inherited or inferred, or None if the student has none.
    rules_text: str | None
    # Keyed by the name that is printed with the score.
    evaluation_sets: dict[str, Corpus]


def prepare_training_data(plan: TrainingPlan, language: Language, reporter: Reporter) -> TrainingData:
    seed = plan.options.seed
    sources = resolve_sources(plan.options.pairs)
    source_corpus = read_corpus(sources, language, plan.options.exclude, seed)
    sources = [source for source in sources if source.used_row_count or source.dropped_row_counts.total()]
    for source in sources:
        reporter.print_message(source.format_summary())
    evaluation_sets = {}
    source_corpus, evaluation_sets["phrases of the pairs"] = split_held_out(source_corpus, MIN_HELD_OUT_WORDS, seed)

    base_lexicon = plan.lexicon_student.lexicon if plan.lexicon_student else None
    lexicon, rules_text = base_lexicon, plan.rules_text
    if len(source_corpus):
        pairs = source_corpus.sample_rows(plan.recipe.sample, seed).tokenize_pairs(language)
        new_lexicon = learn_lexicon(pairs, language)
        has_rules = rules_text is not None or language.code in list_language_codes()
        if not (has_rules or base_lexicon) and (rules_text := infer_rules(new_lexicon)):
            reporter.print_message(f"Inferred the language's rules. The student's {RULES_FILE} lists them.")
            new_lexicon = learn_lexicon(pairs, parse_language(language.code, rules_text))
        del pairs
        lexicon = merge_lexicons(base_lexicon, new_lexicon) if base_lexicon else new_lexicon
    assert lexicon, "create_plans requires pairs or a lexicon"

    corpora = [source_corpus]
    if base_lexicon:
        corpora.append(generate_lexicon_pairs(base_lexicon))
    if plan.catalog:
        phrases = generate_catalog_phrases(plan.catalog, lexicon, seed)
        training_phrases, evaluation_sets["catalog phrases"] = split_held_out(phrases, MIN_PHRASE_WORDS, seed)
        corpora += [extract_catalog_words(plan.catalog), training_phrases]
    corpus = Corpus.from_corpora(corpora)

    # The previous student is the baseline for attaching, so the queries must be unseen by that student too.
    previous_lexicon = base_lexicon
    if plan.target_index and plan.previous_student and plan.previous_student.has_lexicon:
        previous_lexicon = plan.previous_student.lexicon
    evaluation_sets["shop queries"] = load_unseen_queries(language, corpus, previous_lexicon)
    nonempty_sets = {name: evaluation_set for name, evaluation_set in evaluation_sets.items() if len(evaluation_set)}
    return TrainingData(sources, source_corpus, corpus, lexicon, rules_text, nonempty_sets)
