"""What stands in front of the app: the Host check, sign-in, and the end of a session."""
