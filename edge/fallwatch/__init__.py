"""The fall sensor: everything that runs on the board."""
