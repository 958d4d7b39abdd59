"""Data sets and their triangular factor, with the checks on input, bases and examples."""
