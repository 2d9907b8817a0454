"""The search for the best launch and chunk sizes of a kernel on a device."""
