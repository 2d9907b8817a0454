"""Fetching the OpenCL CPU driver and the C compiler that a machine lacks."""
