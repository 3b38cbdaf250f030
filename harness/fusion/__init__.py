"""Fusion formulas and each engine's rules."""
