"""Workloads, from their descriptions to tasks: arguments, tiles, variants and sources."""
