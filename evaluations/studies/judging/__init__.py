"""Raters' judgements of sessions: storing ratings and comparisons, and measuring agreement."""
