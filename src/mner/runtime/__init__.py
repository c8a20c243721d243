"""The tagger, which knows nothing of torch."""
