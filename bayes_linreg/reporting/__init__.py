"""A result as files: JSON, netCDF and HTML."""
