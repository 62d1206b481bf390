"""The formula language that users write columns and conditions in."""
