"""The algorithms: where their sources are, and which elements each tile touches."""
