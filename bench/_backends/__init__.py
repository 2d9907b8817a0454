"""Ways to drive a device, behind one set of verbs. Only workers import the drivers."""
