"""How well a model does on patients whom it has not seen."""
