"""The whole sensor, shown on a scene that is generated here."""
