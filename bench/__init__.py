"""Does a GPU pay for this work, on this machine, from what size, and by which route?

The public interface is the command line, ``python -m bench``, and the files that it writes.
Everything in this package whose name starts with an underscore is private.
"""

__version__ = "0.1.0"
