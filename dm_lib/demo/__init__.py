"""The generated mail-order business that the demo project is about."""
