"""Feature rows to events."""
