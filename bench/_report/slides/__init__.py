"""The deck: which slides a report becomes, and how they are set in a template."""
