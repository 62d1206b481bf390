"""What a project sets out to do, before any data: its brief and its schedule."""
