"""Findings by a rule: pure functions of a trace."""
