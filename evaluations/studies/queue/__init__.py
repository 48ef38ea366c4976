"""The raters' queue: what work there is, who may have it, and who holds it."""
