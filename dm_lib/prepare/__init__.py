"""Dataset definitions and recipes: from source tables to the columns that a model reads."""
