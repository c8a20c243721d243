"""Scores, from gold and predicted posts."""
