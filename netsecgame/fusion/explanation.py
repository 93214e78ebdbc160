"""One account of a set of reports."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Explanation:
    """A world, and the sensor errors that it takes to fit the reports. Names are in model order."""

    events: tuple[str, ...]
    """The events that occur."""
    false_positives: tuple[str, ...]
    """The reporting sensors that detect none of them."""
    missed: tuple[str, ...]
    """The silent sensors that detect one of them. Empty unless silence counts."""
    rank: int
    """The sum of all these surprises; the rank of the best explanation is not subtracted."""

    def __str__(self) -> str:
        parts = [", ".join(self.events) or "nothing occurs"]
        if self.false_positives:
            parts.append(f"false positive from {', '.join(self.false_positives)}")
        if self.missed:
            parts.append(f"missed by {', '.join(self.missed)}")
        return f"{'; '.join(parts)} (rank {self.rank})"
