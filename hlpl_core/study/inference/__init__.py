"""Analyses that describe a cohort, and do not predict."""
