"""Datasets, and readers of users' files."""
