"""Other environments' steps a CPU second, under random actions and with resets.

`make peers` installs those that need an environment of their own. The games differ, so none of
this is a like-for-like race.
"""

import random
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
INSTALLED = HERE.parent.parent / ".peers"
YARDSTICK = "NASim, medium"


def nasim_rate() -> float:
    import nasim

    return _stepped(nasim.make_benchmark("medium"))


def samplers() -> dict[str, Callable[[], float]]:
    import gymnasium

    found = {
        YARDSTICK: nasim_rate,
        "Gymnasium's CartPole": lambda: _stepped(gymnasium.make("CartPole-v1")),
    }
    if INSTALLED.exists():
        found["EnvPool's CartPole, 1,024 games"] = lambda: _printed("envpool")
        found["NASimJax, tiny, 1,024 games"] = lambda: _printed("nasimjax", "tiny")
        found["NASimJax, medium, 1,024 games"] = lambda: _printed("nasimjax", "medium")
    return found


def _stepped(env: Any) -> float:
    actions = random.Random(0).choices(range(env.action_space.n), k=50_000)
    env.reset()
    began = time.process_time()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return len(actions) / (time.process_time() - began)


def _printed(peer: str, *arguments: str) -> float:
    command = f"{INSTALLED}/{peer}/bin/python", f"{HERE}/peer_{peer}.py", *arguments
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL).split()[-1])
