"""Backing an installation up, restoring it, and verifying what it holds."""
