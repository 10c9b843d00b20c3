"""A study as one value: what was chosen, what was trained from it, and the file that holds both."""
