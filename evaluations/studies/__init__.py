"""A study from its design to its close: launching it, running it, and its raters' part in it."""
