"""Running a user's Python as it runs without the suite."""
