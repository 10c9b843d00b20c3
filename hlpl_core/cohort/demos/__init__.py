"""Cohorts that come with HLPL, public and simulated."""
