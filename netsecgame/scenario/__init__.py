"""Scenario files: their schema, and how they become a checked `Scenario`."""
