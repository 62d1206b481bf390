"""Sections on the goals that have no target."""
