"""Helpers for agents, at the places where the original NetSecGame has them."""
