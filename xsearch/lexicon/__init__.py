"""Vocabularies, fuzzy matching and bilingual lexicons."""
