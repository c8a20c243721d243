"""Tagging very many posts on Ray, in parts that survive a crash."""
