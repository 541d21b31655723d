"""From a processed query to hits: retrieval, scoring, and collecting."""
