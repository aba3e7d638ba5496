"""Simulated rooms and people: the falls, cameras and distractions that recordings lack."""
