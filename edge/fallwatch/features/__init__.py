"""Blocks and frames to feature rows. Training calls this same code."""
