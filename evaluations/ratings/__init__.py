"""Rubrics and labels, and which ratings count."""
