"""The scoring endpoint behind `dm serve`. docs/serving.md says what of it later releases keep."""
