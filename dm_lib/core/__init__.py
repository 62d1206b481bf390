"""What every other package builds on: errors, settings, expressions, tables and DuckDB."""
