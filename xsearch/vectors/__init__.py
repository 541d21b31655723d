"""The vector store and the FAISS indexes that are derived from it."""
