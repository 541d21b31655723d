"""The indexing baseline as a whole script: sentence-transformers in half precision, and `GpuIndexFlatIP`.

Usage: gpu_baseline.py CATALOG.parquet OUTPUT.faiss
It prints the seconds that encoding took, with the model loaded and warmed up.
"""

import sys
import time

import faiss
import numpy as np
import pyarrow.parquet
from sentence_transformers import SentenceTransformer

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_SIZE = 1024


def main(catalog_path, output_path):
    titles = pyarrow.parquet.read_table(catalog_path, columns=["title"])["title"].to_pylist()
    model = SentenceTransformer(TEACHER, device="cuda", local_files_only=True).half()
    model.encode(titles[:BATCH_SIZE], batch_size=BATCH_SIZE)
    start_time = time.perf_counter()
    vectors = model.encode(titles, batch_size=BATCH_SIZE, normalize_embeddings=True)
    print(time.perf_counter() - start_time)

    index = faiss.GpuIndexFlatIP(faiss.StandardGpuResources(), vectors.shape[1])
    index.add(vectors.astype(np.float32))
    faiss.write_index(faiss.index_gpu_to_cpu(index), output_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
