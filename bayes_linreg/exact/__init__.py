"""The closed forms, one idea a file. Nothing here knows of PyMC."""
