"""Data sets, their triangular factor, tables and examples."""
