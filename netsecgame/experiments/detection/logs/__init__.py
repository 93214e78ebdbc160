"""What only the log detector has: a comparison of its parts, and their export."""
