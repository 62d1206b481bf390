"""The parts of a PMML document: its expressions and its models."""
