"""Measure the recall, latency, resource use and relevance of an index, and the quality of a student."""
