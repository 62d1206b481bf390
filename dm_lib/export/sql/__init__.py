"""A model as one SELECT, in the dialect of a database."""
