"""Devices, files and network streams, as timed blocks of sound and frames of video."""
