"""The architectures, each only wiring layers, and how they are loaded and run."""
