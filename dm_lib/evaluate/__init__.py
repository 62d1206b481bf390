"""Lift, profit, success criteria and the cut-off."""
