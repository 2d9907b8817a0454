"""From figures to tables, plots and pages. No driver is involved."""
