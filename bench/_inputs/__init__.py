"""Rows to work on: read from a sequence file, or generated."""
