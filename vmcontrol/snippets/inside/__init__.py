"""Runs on the desktop: only the standard library of Python 3.10."""
