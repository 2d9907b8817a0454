"""What happens inside a worker: moving data, checking it, timing it."""
