"""YAML files that people write: read within limits, checked, and faulted by line and field."""
