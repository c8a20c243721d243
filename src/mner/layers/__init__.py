"""Torch layers, one idea to a file."""
