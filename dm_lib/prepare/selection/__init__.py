"""Steps that choose columns from what the training rows show."""
