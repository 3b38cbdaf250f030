"""Comparing results over time."""
