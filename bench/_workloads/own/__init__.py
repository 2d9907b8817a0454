"""A user's own workload, from its description to a task."""
