"""A project folder: its catalog and its immutable files."""
