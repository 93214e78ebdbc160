"""What a replay needs of the action log's lines. Their other fields are passed over."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AliasPath, BaseModel, BeforeValidator, Field, FiniteFloat

from netsecgame.game_components import AgentStatus

FORMAT = 1
# Of a long episode, only so many steps from its start and from its end are kept.
FIRST_STEPS, LAST_STEPS = 150, 50


class Zone(BaseModel):
    name: str
    network: str
    hosts: dict[str, str]  # from address to name


class Setting(BaseModel):
    """What all steps share. Names are only ever shown: none is looked up, so none can run code."""

    scenario: str
    defender: str
    zones: list[Zone]

    def host_names(self) -> dict[str, str]:
        return {address: name for zone in self.zones for address, name in zone.hosts.items()}


class Sighting(BaseModel):
    """The defender's view of one host."""

    reports: list[str]
    new: list[str]  # those of `reports` that fired in this step
    ranks: dict[str, tuple[int, int]]
    alarm: bool
    attacked: bool  # within the window; the truth, which the defender does not see
    why: str


def _addresses(hosts: Any) -> list[str]:
    """Interned, as every step repeats the same ones, perhaps thousands."""
    try:
        return [sys.intern(host["ip"]) for host in hosts]
    except (KeyError, TypeError):
        raise ValueError("expected a list of addresses") from None


class Knowledge(BaseModel):
    known_hosts: Annotated[frozenset[str], BeforeValidator(_addresses)]
    controlled_hosts: Annotated[frozenset[str], BeforeValidator(_addresses)]


def _parameter(name: str, part: str) -> Any:
    return Field(None, validation_alias=AliasPath("action", "parameters", name, part))


class Step(BaseModel):
    episode: int = Field(ge=1, lt=2**63)
    step: int = Field(ge=1, lt=2**63)
    # These four are empty for an attacker that follows a script.
    concept_state: str
    values: dict[str, FiniteFloat]
    concept_action: str
    choice: Literal["greedy", "tie", "exploration", ""]
    move: str
    action_type: str = Field(validation_alias=AliasPath("action", "action_type"))
    source: str | None = _parameter("source_host", "ip")
    target: str | None = _parameter("target_host", "ip")
    network: str | None = _parameter("target_network", "ip")
    mask: int | None = _parameter("target_network", "mask")
    end_reason: AgentStatus | None = Field(None, validation_alias=AliasPath("info", "end_reason"))
    goal_data: list[str]
    defender: dict[str, Sighting]
    state: Knowledge

    def addresses(self) -> Iterator[str]:
        yield from filter(None, (self.source, self.target))
        yield from (*self.goal_data, *self.defender, *self.state.controlled_hosts)


class Recording(NamedTuple):
    """One episode, or the start and the end of a long one."""

    setting: Setting
    steps: list[Step]
