"""The figures of docs/original.md. Those beside the original need `make original`, and Linux."""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from servers import ORIGINAL, ORIGINAL_PYTHON, OURS, serving, usual_task

CLIENT = Path(__file__).resolve().with_name("remote_client.py")
SAMPLES, EPISODES = 3, 60
Row = tuple[str, float, str]


def sample(command: tuple[str, ...]) -> tuple[float, float]:
    """Steps a second of a fresh server and its own client, and the server's CPU µs a step."""
    with serving(command, usual_task(start="192.168.2.2")) as server:
        arguments = map(str, (CLIENT, server.port, server.pid, EPISODES))
        timed = json.loads(subprocess.check_output([command[0], *arguments]))
    return timed["steps"] / timed["seconds"], 1e6 * timed["server_cpu"] / timed["steps"]


def speed() -> Iterator[Row]:
    if sys.platform != "linux":
        return
    pairs = {"nsg serve": OURS} | ({"the original": ORIGINAL} if ORIGINAL_PYTHON.exists() else {})
    samples = [[sample(command) for command in pairs.values()] for _ in range(SAMPLES)]
    for name, own in zip(pairs, zip(*samples, strict=True), strict=True):
        rate, cpu = map(statistics.median, zip(*own, strict=True))
        yield f"{name} and its client", rate, "steps a second of wall time"
        yield f"{name}: the server alone", cpu, "CPU µs a step"


def wins() -> Iterator[Row]:
    from netsecgame import train

    task = usual_task(use_dynamic_addresses=True)
    with tempfile.TemporaryDirectory() as folder, serving(ORIGINAL, task) as server:
        trained = train(task, model_out=Path(folder, "model.npz"), tracking_uri="none")
        yield "training here", trained.train_seconds, "CPU seconds"
        for label, goal in (("goal given", task), ("no goal given", None)):
            tested = train(
                goal,
                previous_model=trained.path,
                testing=True,
                episodes=200,
                port=server.port,
                tracking_uri="none",
            ).as_dict()
            for who in ("test", "untrained"):
                steps = f"% won, in {tested[who]['win_steps']:.1f} steps"
                yield f"on the original, {label}: {who}", tested[who]["win_rate"], steps


if __name__ == "__main__":
    for name, amount, unit in itertools.chain(speed(), wins()):
        print(f"{name:46}{amount:>12,.1f} {unit}", flush=True)
