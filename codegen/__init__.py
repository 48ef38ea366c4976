"""Files that are written from the code. Each module here has `files()`: text by path."""
