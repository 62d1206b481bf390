"""The techniques that can be trained, a file each."""
