"""Telling people about incidents."""
