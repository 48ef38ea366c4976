"""Questions that a stored model answers about traces, and the tags that it proposes."""
