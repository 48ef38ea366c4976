"""The stored packs, tasks and agents that sessions are made from."""
