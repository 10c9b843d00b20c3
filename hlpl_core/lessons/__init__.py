"""Lessons on built-in data: one module for each, defining LESSON."""

from hlpl_core.lessons import (
    calibration,
    censoring,
    clusters,
    competing_events,
    confounding,
    ensemble,
    hazard_ratios,
    leakage,
    visits,
    waterfall,
)

LESSONS = {
    module.LESSON.title: module.LESSON
    for module in (
        censoring,
        hazard_ratios,
        competing_events,
        visits,
        clusters,
        ensemble,
        waterfall,
        calibration,
        confounding,
        leakage,
    )
}
