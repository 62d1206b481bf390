"""Association rules: which items go together, and what to offer next."""
