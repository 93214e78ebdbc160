"""An episode as frames, in the words that the terminal and the pages show alike."""

from dataclasses import dataclass
from typing import Literal

from netsecgame.experiments.replay.chart import Chart, Charter, Marks
from netsecgame.experiments.replay.records import Recording, Sighting, Step
from netsecgame.game_components import AgentStatus

MAX_WATCHED = 8  # hosts whose reports are spelled out in one step

_OUTCOMES = {
    AgentStatus.Success: "won",
    AgentStatus.Fail: "detected",
    AgentStatus.TimeoutReached: "timed out",
    None: "cut off",
}
_CHOICES = {
    "greedy": "It took the best action that it knew.",
    "tie": "It drew among actions of equal value.",
    "exploration": "It explored, whatever the values.",
    "": "It follows a fixed route, and has no Q-values.",
}
Status = Literal["caught", "no alarm", "false alarm", "noise"]
# By whether the attacker was there and whether the alarm sounds; the most telling first.
_STATUS: dict[tuple[bool, bool], Status] = {
    (True, True): "caught",
    (True, False): "no alarm",
    (False, True): "false alarm",
    (False, False): "noise",
}


@dataclass
class Option:
    action: str
    value: float
    chosen: bool


@dataclass
class Watched:
    host: str
    address: str
    status: Status
    new: list[str]  # sensors that fired in this step
    earlier: list[str]  # sensors whose reports are still in the window
    ranks: dict[str, tuple[int, int]]  # by event: kappa and kappa not, the likeliest first
    why: str


@dataclass
class Frame:
    step: int
    skipped: int  # steps left out before this one
    move: str
    state: str
    choice: str
    options: list[Option]  # the best first
    verdict: str
    watched: list[Watched]
    unlisted: int  # further hosts with reports
    map: Marks


@dataclass
class Story:
    scenario: str
    defender: str
    episode: int
    outcome: str
    length: int
    map: Chart
    frames: list[Frame]


def tell(recording: Recording) -> Story:
    setting, steps = recording
    names, charter = setting.host_names(), Charter(recording)
    before = [0, *(step.step for step in steps)]
    return Story(
        scenario=setting.scenario,
        defender=setting.defender,
        episode=steps[-1].episode,
        outcome=_OUTCOMES[steps[-1].end_reason],
        length=steps[-1].step,
        map=charter.chart,
        frames=[
            _frame(step, previous, names, charter.marks(step))
            for previous, step in zip(before, steps, strict=False)
        ],
    )


def _frame(step: Step, previous: int, names: dict[str, str], marks: Marks) -> Frame:
    order = list(_STATUS)
    sightings = sorted(
        step.defender.items(),
        key=lambda pair: (order.index((pair[1].attacked, pair[1].alarm)), not pair[1].new),
    )
    watched = [_watched(names[address], address, seen) for address, seen in sightings[:MAX_WATCHED]]
    options = [Option(name, v, name == step.concept_action) for name, v in step.values.items()]
    return Frame(
        step=step.step,
        skipped=step.step - previous - 1,
        move=step.move,
        state=step.concept_state,
        choice=_CHOICES[step.choice],
        options=sorted(options, key=lambda option: (-option.value, not option.chosen)),
        verdict=_verdict(step.end_reason, watched),
        watched=watched,
        unlisted=len(sightings) - len(watched),
        map=marks,
    )


def _watched(host: str, address: str, seen: Sighting) -> Watched:
    return Watched(
        host=host,
        address=address,
        status=_STATUS[seen.attacked, seen.alarm],
        new=seen.new,
        earlier=[sensor for sensor in seen.reports if sensor not in seen.new],
        ranks=dict(sorted(seen.ranks.items(), key=lambda pair: (pair[1][0], -pair[1][1]))),
        why=seen.why,
    )


def _verdict(end: AgentStatus | None, watched: list[Watched]) -> str:
    status = watched[0].status if watched else None
    if status == "caught":
        return f"Detected: the alarm sounds on {watched[0].host}, where the attacker has just been."
    if end == AgentStatus.Fail:
        return "Detected by the threshold rule, which reads the attacker's actions."
    if end == AgentStatus.Success:
        return "The attacker has won, and no alarm caught it."
    if end == AgentStatus.TimeoutReached:
        return "The attacker has run out of steps."
    if status == "no alarm":
        return "Sensors report where the attacker has just been, but no alarm sounds there."
    return "No sensor reports where the attacker has just been."
