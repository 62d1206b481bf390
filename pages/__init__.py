"""A page for each CRISP-DM phase, and Home."""
