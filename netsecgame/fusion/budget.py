"""The limit on work. Ranking is NP-hard, so some inputs have to be refused."""

from netsecgame.errors import InputError

WORK_LIMIT = 600_000_000
"""The steps that one question may take. A step is reading one event of one term."""

STORING = 40
"""The steps charged for each such event that stays in memory, so that memory is limited too."""


class Budget:
    """Counts steps, not seconds, so that a busy machine refuses nothing that an idle one ranks."""

    def __init__(self) -> None:
        self._left = WORK_LIMIT

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise InputError(
                "reports: too many events are linked through these sensors to rank them exactly "
                f"within {WORK_LIMIT:,} steps; pass fewer reports at once, or use narrower sensors"
            )
