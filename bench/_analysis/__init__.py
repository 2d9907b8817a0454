"""From stored samples to figures and a verdict. No driver is involved."""
