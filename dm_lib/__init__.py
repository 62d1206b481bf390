"""The library behind DM Workbench's pages and its `dm` command."""

__version__ = "0.1.0"
