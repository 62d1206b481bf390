"""A project's stored results as sections and sentences, for every front end to show alike."""

from dm_lib.project.sections.business import break_even, cost_benefit
from dm_lib.project.sections.evaluation import recommendation
from dm_lib.project.sections.modeling import leaderboard

__all__ = ["break_even", "cost_benefit", "leaderboard", "recommendation"]
