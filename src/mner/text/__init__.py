"""Words and pieces."""
