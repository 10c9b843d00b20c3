"""A published equation as a model."""
