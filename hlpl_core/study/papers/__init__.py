"""The statistics that the papers behind the protocols report, as numbers."""
