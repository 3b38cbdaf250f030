"""Starting a project: a config, its schema and the sample."""
