"""Questions about a scenario that take no training to answer."""
