"""Read any supported file format into an Arrow table. Catalogs, training pairs, glossaries and qrels all use this."""
