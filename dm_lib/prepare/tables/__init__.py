"""The table steps that a dataset definition can hold."""
