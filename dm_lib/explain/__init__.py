"""What a model does, in the table’s own column names and units."""
