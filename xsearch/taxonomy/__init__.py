"""Product types: a thesaurus of their names, and the classification of each product at build time."""
