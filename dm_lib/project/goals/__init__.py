"""The goals other than prediction, and the one flow that they share."""
