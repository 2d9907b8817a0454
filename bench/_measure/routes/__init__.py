"""The routes that data takes to a device and back, each written once on the backends' verbs."""
