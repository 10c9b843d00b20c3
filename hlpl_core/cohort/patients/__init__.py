"""Which rows are patients of the cohort."""
