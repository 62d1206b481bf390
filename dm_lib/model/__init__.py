"""Models as plain data, and scoring with them."""
