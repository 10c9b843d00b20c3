"""Taking a model to another cohort."""
