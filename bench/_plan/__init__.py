"""From a request to cases: finding devices, choosing sizes, and deciding what runs next."""
