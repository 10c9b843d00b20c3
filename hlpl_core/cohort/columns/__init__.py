"""What each column holds, and whether it may be a predictor."""
