"""A project's stored results as sections and sentences, for every front end to show alike."""
