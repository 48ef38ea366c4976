"""What each person may see of a session. Everything bound for a browser passes through here."""
