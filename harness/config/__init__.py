"""The one description of a config."""
