"""The papers' experiments: many runs, and tables of their results."""
