"""The lines of a verdict. Each function answers one question, or yields nothing."""
