"""The `dm` command."""
