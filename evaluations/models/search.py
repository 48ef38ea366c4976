from django.db import models


class SearchChunk(models.Model):
    """The words of an ended session, or of a part of a long one, for the full-text index."""

    # Before the words, or SQLite would read through them to find a match's session.
    session = models.ForeignKey("Session", models.CASCADE, related_name="search_chunks")
    places = models.JSONField(help_text="For each passage in `words`: its event’s seq, its step.")
    words = models.TextField()

    def __str__(self) -> str:
        return f"Words of {self.session_id}"
