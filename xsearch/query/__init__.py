"""Query understanding: parsing, language detection, translation and encoding."""
