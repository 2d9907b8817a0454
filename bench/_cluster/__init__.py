"""One run on every machine of a Dask cluster."""
