"""Finding and reading follow-up time and status."""
