"""The column steps that a recipe can hold, a file each."""
