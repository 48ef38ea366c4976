"""A session's life outside its worker: planning, the queue, the lease, and what it counts for."""
