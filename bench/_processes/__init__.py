"""Worker processes that can be ended at any moment, and leave nothing behind."""
