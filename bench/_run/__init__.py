"""Carrying out a plan in the parent process: making data, directing workers, storing results."""
