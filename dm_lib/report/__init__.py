"""Results as sections, which pages and exported reports both render."""
