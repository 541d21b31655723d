"""Train student models and their lexicons from translation pairs."""
