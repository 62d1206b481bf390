"""Files and databases in, typed Parquet tables out."""
