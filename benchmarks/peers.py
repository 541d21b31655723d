"""The systems that xsearch's speed is compared with.

The baseline is the stack on the published students' model cards: sentence-transformers and a flat FAISS index.
The tuned peer is a multilingual model as int8 ONNX with an HNSW index. It has two variants, which both use xsearch's
fused graph and batching. ONNX Runtime quantizes and optimizes the `usual` variant. The `best` variant is compiled in
the same way as xsearch's teacher.

To time a whole process, run this file as a script:
    peers.py WORK_DIRECTORY QUERY                  the baseline, for one query
    peers.py WORK_DIRECTORY VARIANT QUERIES.txt    the tuned peer, for a file of queries
Imports are local where only one system needs them, so that they do not add to the other's start-up time.
"""

import json
import sys
from pathlib import Path

import faiss
import numpy as np
import orjson

BASELINE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PEER_VARIANTS = ("usual", "best")
HIT_COUNT = 10

FLAT_INDEX_FILE = "flat.faiss"
HNSW_INDEX_FILE = "hnsw.faiss"
TITLES_FILE = "titles.json"
TOKENIZER_FILE = "peer-tokenizer.json"

HNSW_FACTORY = "HNSW32,SQfp16"
EF_CONSTRUCTION = 100
EF_SEARCH_VALUES = (16, 24, 32, 48, 64, 96, 128, 160, 192, 256, 384, 512, 768, 1024)
TITLES_PER_BATCH = 16384
COSINE_TOLERANCE = 1e-5


class Baseline:
    def __init__(self, directory, device="cpu"):
        from sentence_transformers import SentenceTransformer

        self.model = SentenceTransformer(BASELINE_MODEL, device=device, local_files_only=True)
        self.index = faiss.read_index(str(Path(directory, FLAT_INDEX_FILE)))
        self.titles = json.loads(Path(directory, TITLES_FILE).read_bytes())

    @staticmethod
    def write_files(directory, titles, vectors):
        """Write the index and the titles.

        `vectors` are xsearch's, from the same model. The time of a flat search does not depend on their values.
        """
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors)
        faiss.write_index(index, str(Path(directory, FLAT_INDEX_FILE)))
        Path(directory, TITLES_FILE).write_text(json.dumps(titles))

    def encode(self, texts):
        return self.model.encode(texts, normalize_embeddings=True)

    def search(self, texts):
        return [[self.titles[row] for row in rows] for rows in self.index.search(self.encode(texts), HIT_COUNT)[1]]


class TunedPeer:
    def __init__(self, directory, variant):
        from xsearch.encoders.teacher import Teacher

        graph, tokenizer = Path(directory, f"{variant}.onnx").read_bytes(), Path(directory, TOKENIZER_FILE).read_bytes()
        self.model = Teacher(None, graph, tokenizer).open_on_cpu()
        self.index = faiss.read_index(str(Path(directory, HNSW_INDEX_FILE)), faiss.IO_FLAG_MMAP_IFC)
        self.titles = json.loads(Path(directory, TITLES_FILE).read_bytes())

    @staticmethod
    def write_files(directory, titles, tuning_queries, target_recall):
        """Write both models and the tuned index, and return its efSearch and recall. An existing index is reused."""
        teacher = write_peer_models(directory)
        model, index_path = teacher.open_on_cpu(), Path(directory, HNSW_INDEX_FILE)
        if index_path.exists():
            index = faiss.read_index(str(index_path))
        else:
            index = faiss.index_factory(teacher.space.dimension, HNSW_FACTORY, faiss.METRIC_INNER_PRODUCT)
            index.hnsw.efConstruction = EF_CONSTRUCTION
            for start in range(0, len(titles), TITLES_PER_BATCH):
                index.add(model.encode(titles[start : start + TITLES_PER_BATCH]))
        recall = tune_ef_search(index, model.encode(tuning_queries), target_recall)
        faiss.write_index(index, str(index_path))
        return index.hnsw.efSearch, recall

    def search(self, texts):
        all_scores, all_rows = self.index.search(self.model.encode(texts), HIT_COUNT)
        return [
            [{"id": row, "score": score, "title": self.titles[row]} for row, score in zip(rows, scores, strict=True)]
            for rows, scores in zip(all_rows.tolist(), all_scores.tolist(), strict=True)
        ]


def write_peer_models(directory):
    """Write the tokenizer and each variant's ONNX graph, and return the `best` variant as a `Teacher`."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    from xsearch.encoders.bert_graph import build_float_graph
    from xsearch.encoders.compiler import load_teacher, read_bert
    from xsearch.encoders.hub import fetch_model

    teacher = load_teacher(MULTILINGUAL_MODEL)
    Path(directory, "best.onnx").write_bytes(teacher.model)
    Path(directory, TOKENIZER_FILE).write_bytes(teacher.tokenizer)
    bert = read_bert(MULTILINGUAL_MODEL, fetch_model(MULTILINGUAL_MODEL))
    quantize_dynamic(
        onnx.load_from_string(build_float_graph(bert)),
        Path(directory, "usual.onnx"),
        ["MatMul", "Gather"],
        per_channel=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    return teacher


def tune_ef_search(index, queries, target_recall):
    """Set efSearch to the lowest value that reaches `target_recall`, or else the highest, and return its recall."""
    # Many products share a title, so any hit counts whose cosine is at least that of the exact k-th neighbor.
    kth_cosines = index.storage.search(queries, HIT_COUNT)[0][:, -1:]
    for ef_search in EF_SEARCH_VALUES:
        index.hnsw.efSearch = ef_search
        recall = float(np.mean(index.search(queries, HIT_COUNT)[0] >= kth_cosines - COSINE_TOLERANCE))
        if recall >= target_recall:
            break
    return recall


def main(arguments):
    match arguments:
        case [directory, query]:
            print(Baseline(directory).search([query])[0])
        case [directory, variant, queries_path]:
            results = TunedPeer(directory, variant).search(Path(queries_path).read_text("utf-8").splitlines())
            sys.stdout.buffer.writelines(orjson.dumps(hits, option=orjson.OPT_APPEND_NEWLINE) for hits in results)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
