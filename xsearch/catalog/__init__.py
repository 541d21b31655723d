"""Convert a table to product records: detect the platform, assign ids, group variants, and parse prices."""
