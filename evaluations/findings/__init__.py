"""Tags, and the counts of all three kinds of finding. The flags' rules are in `flags`."""
