"""The sentences that the history has for each subject's records."""
