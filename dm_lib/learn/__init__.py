"""Test design and training."""
