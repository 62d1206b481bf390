"""Mining without a target: segments, rules, anomalies, dependencies and forecasts."""
