"""Metrics, the sweep, statistics and the verdict."""
