"""A benchmark's own figures beside ours, and a statement of how they came about."""
