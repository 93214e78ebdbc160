"""Whole jobs, from settings and files to results. Nothing here prints."""
