"""Encode texts as vectors: teacher and student models, their embedding space, and the embedding cache."""
