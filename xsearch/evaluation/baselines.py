"""Baselines for `xsearch bench relevance --against`: a sentence-transformers model, alone and fused with BM25."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from xsearch.encoders.compiler import read_model_prompts
from xsearch.encoders.hub import fetch_model
from xsearch.evaluation.judgments import JudgedQueries
from xsearch.evaluation.metrics import RANK_CUTOFF, Ranking, score_rankings
from xsearch.evaluation.product_texts import read_product_texts
from xsearch.evaluation.relevance import System
from xsearch.search.searcher import Searcher
from xsearch.util.arrays import Floats, find_top_indexes, normalize_rows
from xsearch.util.devices import Gpu, convert_gpu_errors, run_on_gpus
from xsearch.util.errors import require_extra
from xsearch.util.progress import Reporter

# The hybrid score is cosine + weight * BM25 / max(BM25). Each query column uses the weight with the highest nDCG.
BM25_WEIGHTS = (0.05, 0.1, 0.2, 0.3, 0.5, 1.0)
# Prevents a division by zero when no product matches the query.
MIN_BM25_DIVISOR = 1e-9
# Products that are encoded between two progress updates.
PRODUCTS_PER_BATCH = 2048


def create_baseline_systems(
    model_name: str, searcher: Searcher, judged_queries: JudgedQueries, device: str, reporter: Reporter
) -> dict[str, System]:
    """Return a dense and a hybrid system. Both do an exact search over the texts that the index's teacher encoded."""
    require_extra("distill", "--against", "sentence_transformers", "bm25s")
    import bm25s

    texts_by_id = read_product_texts(searcher)
    product_ids = list(texts_by_id)
    product_texts = [texts.format_teacher_text() for texts in texts_by_id.values()]
    model_directory = fetch_model(model_name, reporter)
    model = _load_model(model_directory, device, product_texts[0])
    query_prompt, product_prompt = read_model_prompts(model_name, model_directory)

    vector_batches = []
    with reporter.track_progress(f"Encoding with {model_name}", len(product_texts)) as advance:
        for start in range(0, len(product_texts), PRODUCTS_PER_BATCH):
            batch = product_texts[start : start + PRODUCTS_PER_BATCH]
            vector_batches.append(_encode_texts(model, batch, product_prompt))
            advance(len(batch))
    product_vectors = np.concatenate(vector_batches)
    bm25_index = bm25s.BM25()
    bm25_index.index(_tokenize_texts(product_texts), show_progress=False)

    @cache
    def compute_rankings_by_bm25_weight(column: str) -> dict[float, list[Ranking]]:
        """Return the rankings of the queries in `column` for each BM25 weight. Weight 0 is the dense system."""
        queries = judged_queries.queries_by_column[column]
        rankings_by_weight: dict[float, list[Ranking]] = {weight: [] for weight in (0, *BM25_WEIGHTS)}
        for vector, tokens in zip(_encode_texts(model, queries, query_prompt), _tokenize_texts(queries), strict=True):
            cosines, bm25_scores = product_vectors @ vector, bm25_index.get_scores(tokens or [""])
            max_bm25_score = max(bm25_scores.max(), MIN_BM25_DIVISOR)
            for weight, rankings in rankings_by_weight.items():
                top_rows = _select_top_rows(cosines + weight * bm25_scores / max_bm25_score)
                rankings.append([product_ids[row] for row in top_rows])
        return rankings_by_weight

    def search_dense(column: str, _: list[str]) -> list[Ranking]:
        return compute_rankings_by_bm25_weight(column)[0]

    def search_hybrid(column: str, _: list[str]) -> list[Ranking]:
        runs = [compute_rankings_by_bm25_weight(column)[weight] for weight in BM25_WEIGHTS]
        return max(runs, key=lambda rankings: score_rankings(rankings, judged_queries.grades_by_query).ndcg.mean())

    short_name = model_name.rstrip("/").rpartition("/")[2]
    return {short_name: search_dense, f"{short_name} + BM25": search_hybrid}


def _load_model(model_directory: Path, device: str, probe_text: str) -> Any:
    """Load the model on a GPU that can encode `probe_text`, or else on the CPU, in bfloat16 if it supports that."""
    from xsearch.encoders.torch_models import has_cpu_bfloat16_support, load_sentence_transformer

    def load_on_gpu(gpus: list[Gpu]) -> Any:
        with convert_gpu_errors(gpus[0]):
            gpu_model = load_sentence_transformer(model_directory, gpus[0].torch_device)
            gpu_model.encode([probe_text])
        return gpu_model

    model = run_on_gpus(device, load_on_gpu) or load_sentence_transformer(model_directory)
    return model.bfloat16() if model.device.type == "cpu" and has_cpu_bfloat16_support() else model


def _encode_texts(model: Any, texts: list[str], prompt: str) -> Floats:
    return normalize_rows(model.encode(texts, prompt=prompt).astype(np.float32))


def _tokenize_texts(texts: list[str]) -> list[list[str]]:
    import bm25s
    import Stemmer

    return bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("english"), return_ids=False, show_progress=False)


def _select_top_rows(scores: Floats) -> list[int]:
    """Return the `RANK_CUTOFF` rows with the highest scores, in descending order. Ties are in row order."""
    rows = np.sort(find_top_indexes(scores, RANK_CUTOFF))
    return rows[(-scores[rows]).argsort(kind="stable")].tolist()
