"""From bytes to a table of raw cells."""
