"""Rows that are unlike the rest, and dates at which a measure changes its level."""
