"""A document as editable slides: what goes where, and then the drawing."""
