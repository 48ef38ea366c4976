"""The full-text index of the sessions' words."""
