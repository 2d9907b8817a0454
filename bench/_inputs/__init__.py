"""What to work on: sequences and matrices read from files, and generated rows."""
