"""What a run stores. Measuring writes it; analysis and reports only read it."""
