"""Measurements of speed and accuracy. See docs/reference/benchmarks.md."""
