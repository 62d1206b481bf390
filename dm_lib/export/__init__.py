"""A model in forms that score without the project: SQL, PMML and a portable file."""
