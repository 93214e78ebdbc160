"""Detectors that are fitted to real data, and whose measured errors become sensor cards."""
