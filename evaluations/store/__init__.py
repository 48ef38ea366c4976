"""Where traces and files are kept, and the Redis channels that announce changes to them."""
