"""The core: from predictors X and outcomes y to a model. It reads no file and reports no performance."""
