"""Two agents, task by task, and two sessions, action by action."""
