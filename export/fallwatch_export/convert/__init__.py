"""Float models to the tables and nets that the board runs."""
