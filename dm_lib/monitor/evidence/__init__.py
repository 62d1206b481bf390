"""Evidently’s side of monitoring. Call `engine.load` before importing a module that imports Evidently."""
