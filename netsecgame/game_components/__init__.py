"""The values that players exchange with the game: addresses, actions and observations."""

from netsecgame.game_components.actions import (
    PARAMETER_TYPES,
    PARAMETERS,
    Action,
    ActionType,
    AgentInfo,
    AgentRole,
)
from netsecgame.game_components.states import (
    AgentStatus,
    GameState,
    GameStatus,
    Observation,
    ProtocolConfig,
)
from netsecgame.game_components.values import (
    IP,
    LOGFILE,
    PRIVATE_RANGES,
    Data,
    Network,
    Service,
    is_private_range,
)

__all__ = [
    "IP",
    "LOGFILE",
    "PARAMETERS",
    "PARAMETER_TYPES",
    "PRIVATE_RANGES",
    "Action",
    "ActionType",
    "AgentInfo",
    "AgentRole",
    "AgentStatus",
    "Data",
    "GameState",
    "GameStatus",
    "Network",
    "Observation",
    "ProtocolConfig",
    "Service",
    "is_private_range",
]
