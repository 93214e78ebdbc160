"""Seeded enterprise networks of any size, as the fields of a scenario file."""
