"""Faults that a user can put right."""


class InputError(Exception):
    """Bad input. The message is one line that names the file, the place in it and the cause."""
