"""Ranked lists from the embedded engine, clusters, files and functions."""
