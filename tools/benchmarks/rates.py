"""Steps a CPU second through every door, beside the peers'."""

import json
import random
import statistics
import time
from pathlib import Path
from typing import Any

from benchmarks import envs, peers
from benchmarks.envs import Sampler
from benchmarks.timing import brief, heading, row
from netsecgame import Action, Game, train

SAMPLES = 5
AGENTS = Path(__file__).resolve().parent.parent.parent / "agents"


def training(scenario: Any = "enterprise", **settings: Any) -> Sampler:
    def sample() -> float:
        result = train(scenario, tracking_uri="none", seed=random.getrandbits(32), **settings)
        return result.steps / result.train_seconds

    return sample


def game() -> Sampler:
    """On an untrained attacker's moves, drawn beforehand."""
    scenario = {"extends": "enterprise", "random_start": "workstation_1"}
    log = train(scenario, episodes=1_000, epsilon_start=1, store_actions=True, tracking_uri="none")
    assert log.actions
    steps = [json.loads(line) for line in log.actions.read_text().splitlines()]
    moves = [(step["step"] == 1, Action.from_dict(step["action"])) for step in steps]
    played = Game(scenario, "kappa")

    def sample() -> float:
        count, over, began = 0, True, time.process_time()
        for first, action in moves:
            if first:
                over = played.reset().end
            if not over:
                over, count = played.step(action).end, count + 1
        return count / (time.process_time() - began)

    return sample


def samplers() -> dict[str, Sampler]:
    return {
        "`train`": training(),
        "`train --update textbook`": training(alpha=0.1),
        "`train` on `two_networks_tiny`": training("two_networks_tiny"),
        "`train` on 1,000 hosts": training("generated:1000@77", episodes=20_000),
        "`train --store_actions`": training(episodes=500, store_actions=True),
        "`train`, own function": training(defender=f"{AGENTS}/two_sources.py:alarm"),
        "`train`, own class": training(
            episodes=5_000, defender=f"{AGENTS}/long_memory.py:Suspicion"
        ),
        "`Game.step`": game(),
        **envs.samplers(),
    }


def report() -> None:
    heading("Peer", "Steps a second")
    theirs = {}
    for name, sample in peers.samplers().items():
        theirs[name] = statistics.median(sample() for _ in range(3))
        row(name, brief(theirs[name]))
    del theirs[peers.YARDSTICK]
    heading("`enterprise`, `kappa`", "Steps a second", "NASim", *(f"x {name}" for name in theirs))
    for name, sample in samplers().items():
        # Machines drift, so each sample has a sample of the yardstick beside it.
        pairs = [(peers.nasim_rate(), sample()) for _ in range(SAMPLES)]
        rate = statistics.median(own for _, own in pairs)
        in_nasim = statistics.median(own / yardstick for yardstick, own in pairs)
        row(name, *map(brief, (rate, in_nasim, *(rate / other for other in theirs.values()))))
