"""Rank fusion or score fusion for hybrid search."""
