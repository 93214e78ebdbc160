import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
from mlflow import MlflowClient

from tests.builders import toy
from tests.experiments.sweep.grids import SHORT, TINY, rows, wait_until
from tests.shared import ROOT

STALLING = (*TINY, "--defender", "own.py:stalls", "--fp_factor", "1,0", "--seeds", "2")


def test_the_documented_figure_and_its_widening(nsg):
    command = re.search(r"```bash\nnsg (sweep .+)", (ROOT / "docs/sweeps.md").read_text())[1]
    flags = [*shlex.split(command), "--episodes", 150, "--test_for", 20, "--out", "paper"]
    result = nsg.json(*flags, "--seeds", 1, "--workers", 1)
    out = nsg(*flags, "--seeds", 2, "--tracking_uri", "sqlite:///runs.db")
    assert "3 played, 3 reused" in out
    assert "objective: win" in out
    cells, curves = rows("paper/cells.csv"), rows("paper/curves.csv")
    assert [float(row["win_rate"]) for row in cells[::2]] == [
        row["win_rate"] for row in result["results"]
    ]
    assert len(curves) == 3 * 16
    assert float(curves[-1]["win_rate"]) == sum(float(row["win_rate"]) for row in cells[-2:]) / 2
    assert "kappa-silence" in Path("paper/curves.svg").read_text()
    assert Path("paper/curves.pdf").read_bytes().startswith(b"%PDF")
    client = MlflowClient(f"sqlite:///{Path('runs.db').absolute()}")
    artifacts = client.list_artifacts(re.search(r"Run +(\w+)", out)[1])
    assert {artifact.path for artifact in artifacts} == set(result["files"])


def test_failed_cells_are_named_lose_no_others_and_are_tried_again(nsg):
    Path("=1+1.yaml").write_text(json.dumps(toy(extends=["parts/services", "parts/monitoring"])))
    flags = ["sweep", *SHORT, "--scenario", "=1+1.yaml", "--seeds", 1, "--fp_factor", "0,1"]
    flags += ["--defenders", "own.py:dies,own.py:raises"]
    assert "2 played, 0 reused, 2 failed" in nsg(*flags, status=1)
    assert "own.py:dies, fp_factor 0, seed 0: its worker died: SIGKILL" in nsg.err
    assert "KeyError: '[/red]'" in nsg.err
    cells = rows("sweep/cells.csv")
    assert [(bool(c["error"]), bool(c["win_rate"])) for c in cells] == [(1, 0), (0, 1)] * 2
    assert cells[0]["scenario"] == "'=1+1"
    Path("mended").touch()
    assert "2 played, 2 reused\n" in nsg(*flags)


def stalled_sweep():
    """Two cells are done, and two workers are stuck in the others."""
    command = [sys.executable, "-m", "netsecgame", "sweep", *STALLING, "--workers", "2"]
    driver = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    wait_until(lambda: driver.poll() is not None or len(list(Path().glob("stalled-*"))) == 2)
    return driver, psutil.Process(driver.pid).children()


def have_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))


def test_a_killed_sweep_leaves_no_worker_and_resumes(nsg):
    driver, workers = stalled_sweep()
    driver.kill()
    wait_until(lambda: have_ended(workers))
    driver.communicate()
    finished = {path: path.stat().st_ino for path in Path("sweep/cells").iterdir()}
    Path("mended").touch()
    result = nsg.json("sweep", *STALLING, "--workers", 1)
    assert (len(finished), result["reused"], len(result["cells"])) == (2, 2, 4)
    assert all(path.stat().st_ino == inode for path, inode in finished.items())


def test_ctrl_c_ends_even_workers_that_are_stuck(signals_heard):
    driver, workers = stalled_sweep()
    os.killpg(driver.pid, signal.SIGINT)
    _, errors = driver.communicate(timeout=120)
    assert driver.returncode == 130
    assert errors.splitlines()[-1].startswith("stopped: 2 of 4 cells are stored in sweep")
    assert "Traceback" not in errors
    wait_until(lambda: have_ended(workers))
