"""Finding sessions: search, filters and order, for the pages and the API alike."""
