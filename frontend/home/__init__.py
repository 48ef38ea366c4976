"""What a researcher's home page shows. Its queries do not grow in number with the data."""
