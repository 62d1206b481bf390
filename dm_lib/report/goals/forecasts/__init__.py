"""Sections on forecasts."""
