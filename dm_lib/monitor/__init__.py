"""Drift and the verdict on a batch."""
