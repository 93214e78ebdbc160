"""Speed and memory, beside a yardstick timed in the same run. `make benchmark` runs it.

Rates are per CPU second on one core, as the median of several samples. 1 NASim is the step rate of
nasim 0.12.0's `medium` scenario under random actions.
"""

import argparse
import contextlib
import gzip
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

SAMPLES = 5
AGENTS = Path(__file__).resolve().parent.parent / "agents"
MIFD_GRIDS = "prob3,prob2,beta,imprec,base"
_LEAST = ("--episodes", "1", "--games", "1")
Row = tuple[str, float, str]  # what, how much, and the unit


def nasim_rate() -> float:
    import nasim

    env = nasim.make_benchmark("medium")
    actions = random.Random(0).choices(range(env.action_space.n), k=50_000)
    env.reset()
    began = time.process_time()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return len(actions) / (time.process_time() - began)


def larger_enterprise(hosts: int) -> dict[str, Any]:
    """`enterprise` with the office widened and filled, and time enough to look around it."""
    return {
        "extends": "enterprise",
        "networks": {"office": "10.0.32.0/19"},
        "hosts": {"workstation": {"address": "10.0.32.10", "count": hosts - 16}, "printer": None},
        "start": {"known_networks": ["dmz", "servers", "management", "vault"]},
        "max_steps": 500,
    }


def training_rate(scenario: Any, **settings: Any) -> float:
    from netsecgame import train

    result = train(scenario, tracking_uri="none", seed=random.getrandbits(32), **settings)
    return result.steps / result.train_seconds


def game_rate() -> Callable[[], float]:
    """Times `Game` on an untrained attacker's moves, drawn beforehand."""
    from netsecgame import Action, Game, train

    scenario = {"extends": "enterprise", "random_start": "workstation_1"}
    log = train(scenario, episodes=1_000, epsilon_start=1, store_actions=True, tracking_uri="none")
    assert log.actions
    steps = [json.loads(line) for line in log.actions.read_text().splitlines()]
    moves = [(step["step"] == 1, Action.from_dict(step["action"])) for step in steps]
    game = Game(scenario, "kappa")

    def sample() -> float:
        played, over, began = 0, True, time.process_time()
        for first, action in moves:
            if first:
                over = game.reset().end
            if not over:
                over, played = game.step(action).end, played + 1
        return played / (time.process_time() - began)

    return sample


def rates() -> Iterator[Row]:
    """Each sample is divided by a yardstick sample taken just before it, as machines drift."""
    from env_rates import samplers

    jobs: dict[str, Callable[[], float]] = {
        "train: enterprise, kappa": lambda: training_rate("enterprise"),
        "train: the same, textbook update": lambda: training_rate("enterprise", alpha=0.1),
        "train: two_networks_tiny": lambda: training_rate("two_networks_tiny"),
        "train: 1,000 hosts": lambda: training_rate(larger_enterprise(1_000), episodes=10_000),
        "train: with --store_actions": lambda: training_rate(
            "enterprise", episodes=500, store_actions=True
        ),
        "train: a strategy that is a function": lambda: training_rate(
            "enterprise", defender=f"{AGENTS}/two_sources.py:alarm"
        ),
        "train: a strategy that is an object": lambda: training_rate(
            "enterprise", episodes=5_000, defender=f"{AGENTS}/long_memory.py:Suspicion"
        ),
        "Game.step: enterprise, kappa": game_rate(),
        **samplers(),
    }
    yardsticks = []
    for name, job in jobs.items():
        pairs = [(nasim_rate(), job()) for _ in range(SAMPLES)]
        yardsticks += [yardstick for yardstick, _ in pairs]
        ratio = statistics.median(rate / yardstick for yardstick, rate in pairs)
        yield name, statistics.median(rate for _, rate in pairs), f"steps/s, {ratio:.3g} NASim"
    yield "1 NASim", statistics.median(yardsticks), "steps/s"


def random_fusion_case(events: int, draw: random.Random) -> dict[str, Any]:
    names = [f"e{number}" for number in range(events)]
    sensors = {
        f"s{number}": {
            "fp_kappa": draw.randint(1, 3),
            "fn_kappa": 2,
            "detects": draw.sample(names, 3),
        }
        for number in range(events)
    }
    return {
        "events": {
            name: {"kappa": draw.randint(1, 4), "attack": draw.random() < 0.7} for name in names
        },
        "sensors": sensors,
        "reports": [name for name in sensors if draw.random() < 0.7],
    }


def fusion(cases_file: Path | None) -> Iterator[Row]:
    from netsecgame.fusion import FusionModel

    draw = random.Random(0)
    groups = {f"{n} events": [random_fusion_case(n, draw) for _ in range(21)] for n in (10, 100)}
    if cases_file:
        cases = map(json.loads, gzip.decompress(cases_file.read_bytes()).splitlines())
        groups["given cases of 40+ events"] = [case for case in cases if len(case["events"]) >= 40]
    for name, group in groups.items():
        times = []
        for case in group:
            began = time.process_time()
            FusionModel.from_dict(case).rank(case["reports"])
            times.append(time.process_time() - began)
        yield f"complete ranking: {name}", 1000 * statistics.median(times), "ms"


def command(*arguments: str) -> tuple[float, float]:
    """The seconds and peak megabytes of one `nsg` command."""
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-m", "netsecgame", *arguments], stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"nsg {' '.join(arguments)} failed")
    return time.perf_counter() - began, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def commands() -> Iterator[Row]:
    Path("large.yaml").write_text(json.dumps(larger_enterprise(5_000)))
    untracked = ("--tracking_uri", "none")
    for name, arguments in {
        "compiling for train": ("train", "--episodes", "1", *untracked),
        "compiling for Game and check": ("scenario", "check"),
        "compiling the rest for evaluate": ("evaluate", "--defenders", "none", *_LEAST, *untracked),
        "nsg train, new MLflow store": ("train",),
        "nsg train, existing store": ("train",),
        "nsg evaluate, with the report": ("evaluate", "--report", "report.html"),
        "nsg harden": ("harden",),
        "nsg inspect": ("inspect",),
        "nsg scenario check": ("scenario", "check"),
        "nsg scenario check: 5,000 hosts": ("scenario", "check", "large.yaml"),
        "nsg study: the four experiments": ("study", MIFD_GRIDS, *untracked),
        "nsg study: the same, sampled": ("study", MIFD_GRIDS, "--sampled", *untracked),
        "nsg --help": ("--help",),
        "nsg train: some 25 million steps": ("train", "--episodes", "1000000"),
        "nsg train: some 125 million steps": ("train", "--episodes", "5000000"),
    }.items():
        seconds, megabytes = command(*arguments)
        yield name, seconds, f"s, {megabytes:.0f} MB"


def write_eve(path: str, lines: int) -> None:
    """Alerts of about 500 bytes: 20 a second, of 300 rules, from 65,000 sources to 1,000 hosts."""
    draw = random.Random(0).randrange
    classes = ("Misc activity", "Potentially Bad Traffic", "Web Application Attack", "Misc Attack")
    flow = {"pkts_toserver": 4, "pkts_toclient": 3, "bytes_toserver": 481, "bytes_toclient": 1204}
    http = {"hostname": "portal.example", "url": "/index.php?id=1", "http_method": "GET"}
    rest = json.dumps({"app_proto": "http", "http": http, "flow": flow}, separators=(",", ":"))[1:]
    with Path(path).open("w") as file:
        for number in range(lines):
            second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(1_700_000_000 + number // 20))
            rule = draw(300)
            file.write(
                f'{{"timestamp":"{second}.{draw(10**6):06}+0100","flow_id":{draw(10**15)},'
                f'"event_type":"alert","src_ip":"198.18.{draw(256)}.{draw(256)}",'
                f'"src_port":{draw(65536)},"dest_ip":"10.0.{draw(4)}.{draw(250)}","dest_port":80,'
                f'"proto":"TCP","alert":{{"action":"allowed","gid":1,"signature_id":{rule},"rev":1,'
                f'"signature":"Made-up rule number {rule}","category":"{classes[rule % 4]}",'
                f'"severity":2}},{rest}\n'
            )


def alerts(lines: int) -> Iterator[Row]:
    write_eve("eve.json", lines)
    for action in ("read", "fuse"):
        seconds, megabytes = command("alerts", action, "eve.json")
        yield (
            f"nsg alerts {action}: {lines:,} of eve.json",
            lines / seconds,
            f"lines/s, {megabytes:.0f} MB",
        )
    Path("eve.json").unlink()


def server() -> Iterator[Row]:
    from remote_figures import speed

    yield from speed()


def main() -> None:
    from detector_rates import detectors
    from log_detector_rates import log_detector
    from log_parsing_figures import commands_on_logs, rates_on_logs

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fusion_cases", type=os.path.abspath, help="more cases, as .jsonl.gz")
    parser.add_argument("--alerts", type=int, default=1_000_000, help="lines of eve.json to time")
    parser.add_argument("--frames", type=int, default=1_800_000, help="Wi-Fi frames to time")
    parser.add_argument("--log_lines", type=int, default=10_000_000, help="lines of log to parse")
    options = parser.parse_args()
    cases = options.fusion_cases
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "cache"))
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        # Commands go first: a child's peak memory is never below its parent's at the fork.
        for section in (
            commands(),
            alerts(options.alerts),
            commands_on_logs(options.log_lines, command),
            detectors(options.frames, command),
            log_detector(command),
            rates(),
            rates_on_logs(),
            server(),
            fusion(cases and Path(cases)),
        ):
            for name, amount, unit in section:
                print(f"{name:46}{amount:>12,.{0 if amount > 999 else 2}f} {unit}", flush=True)


if __name__ == "__main__":
    main()
