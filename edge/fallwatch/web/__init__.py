"""The sensor's HTTP interface."""
