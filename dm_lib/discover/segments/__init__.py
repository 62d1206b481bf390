"""Groups of similar rows: how many there are, what sets each apart, and which one a new row joins."""
