"""A strategy as a function: `nsg evaluate --defenders kappa,agents/two_sources.py:alarm`."""

ON_THE_WIRE = {"network_ids", "perimeter_ids", "internal_ids", "web_firewall", "flow_monitor"}


def alarm(reports: frozenset[str]) -> bool:
    """Believe the network's sensors only when one on the host agrees."""
    return bool(reports & ON_THE_WIRE and reports - ON_THE_WIRE)
