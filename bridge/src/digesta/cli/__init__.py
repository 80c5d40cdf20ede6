"""The `digesta` command."""
