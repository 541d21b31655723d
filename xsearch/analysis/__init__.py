"""Text analysis: language data, normalization, tokenization, morphology and units."""
