"""Raters' judgements of sessions: storing them, settling disputes and measuring agreement."""
