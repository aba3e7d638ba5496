"""The running sensor: an alarm process that supervises capture and analysis processes."""
