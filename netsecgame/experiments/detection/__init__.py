"""Fitting, running and scoring detectors, with their files, plots and MLflow runs."""
