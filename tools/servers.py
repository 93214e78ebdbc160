"""Runs this project's server or the original's in a process of its own, on loopback."""

import contextlib
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

ORIGINAL_PYTHON = Path(__file__).resolve().parent.parent / ".original" / "bin" / "python"
OURS = (sys.executable, "-m", "netsecgame", "serve")
ORIGINAL = (str(ORIGINAL_PYTHON), "-m", "netsecgame.game.worlds.NetSecGame")
_START_SECONDS = 180


class Running(NamedTuple):
    port: int
    pid: int


def position(**parts: Any) -> dict[str, Any]:
    """A start or a goal, with the empty parts that the original insists on."""
    lists: dict[str, Any] = {"known_networks": [], "known_hosts": [], "controlled_hosts": []}
    return lists | {"known_services": {}, "known_data": {}, "known_blocks": {}} | parts


def usual_task(start: str = "random", **env: Any) -> dict[str, Any]:
    """Copy one file out of `scenario1` in 100 steps, as a task file of the original says it."""
    attacker = {
        "max_steps": 100,
        "start_position": position(controlled_hosts=["213.47.23.195", start]),
        "goal": position(known_data={"213.47.23.195": [["User1", "DataFromServer1"]]}),
    }
    rewards = {"step": -1, "success": 100, "fail": -10, "false_positive": -5}
    # Without a Defender block, the original never answers a reset that moves addresses.
    defender = {"start_position": position(controlled_hosts=["all_local"]), "goal": position()}
    return {
        "coordinator": {"agents": {"Attacker": attacker, "Defender": defender}},
        "env": {"scenario": "scenario1", "rewards": rewards} | env,
    }


@contextlib.contextmanager
def serving(command: tuple[str, ...], task: dict[str, Any]) -> Iterator[Running]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "task.yaml").write_text(yaml.safe_dump(task))
        flags, quiet = ("-c", "task.yaml", "-gp", str(port), "-l", "ERROR"), subprocess.DEVNULL
        process = subprocess.Popen([*command, *flags], cwd=folder, stdout=quiet, stderr=quiet)
        try:
            _await_listening(process, port)
            yield Running(port, process.pid)
        finally:
            process.kill()
            process.wait()


def _await_listening(process: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError):
            with socket.create_connection(("127.0.0.1", port)) as knock:
                # To the original, this takes the seat until it has hung up in turn.
                knock.shutdown(socket.SHUT_WR)
                knock.recv(1)
            return
        time.sleep(0.05)
    raise RuntimeError(f"{process.args!r} did not start")
