"""Finds recordings in a folder by label or by example."""
