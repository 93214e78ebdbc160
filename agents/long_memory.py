"""A strategy that remembers: `nsg evaluate --defenders kappa,agents/long_memory.py:Suspicion`."""

FADING = 0.9  # of a host's suspicion, each step
ENOUGH = 3.2


class Suspicion:
    """Reports add up long after they have left the window, so waiting a little does not help."""

    def __init__(self) -> None:
        self.now = 0
        self.last: dict[str, tuple[int, float]] = {}  # by host: when it last rose, and to what

    def step(
        self, reports: dict[str, frozenset[str]], fresh: dict[str, frozenset[str]]
    ) -> list[str]:
        """`reports` are all those in the window, and `fresh` those made in this step."""
        self.now += 1
        for host, sensors in fresh.items():
            then, level = self.last.get(host, (0, 0.0))
            self.last[host] = self.now, level * FADING ** (self.now - then) + len(sensors)
        return [host for host in fresh if self.last[host][1] > ENOUGH]
