"""Watching a deployed model: its batches, their outcomes, its health and alerts, and renewing it."""
