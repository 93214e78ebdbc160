"""Exact kappa ranking: which events best explain the sensors that report?"""

from netsecgame.fusion.explanation import Explanation
from netsecgame.fusion.kappa import IMPOSSIBLE, kappa_of
from netsecgame.fusion.model import FusionModel
from netsecgame.fusion.ranking import EventRank, Ranking, Verdict
from netsecgame.fusion.schema import Event, Sensor

__all__ = [
    "IMPOSSIBLE",
    "Event",
    "EventRank",
    "Explanation",
    "FusionModel",
    "Ranking",
    "Sensor",
    "Verdict",
    "kappa_of",
]
