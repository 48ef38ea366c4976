"""People's roles, pseudonyms and API tokens."""
