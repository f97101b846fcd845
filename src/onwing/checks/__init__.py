"""Gates: Great Expectations judges a profile that DuckDB takes of every row."""
