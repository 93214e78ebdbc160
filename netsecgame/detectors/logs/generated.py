"""A made-up log of a file server's jobs, some of which are misused or go wrong."""

import itertools
from datetime import datetime, timedelta

import numpy as np

_START = datetime(2025, 3, 3)
_USERS = ("ana", "raj", "li", "omar", "eve")
_OPENING = ("accepted login for user={user} from 10.0.{a}.{b}", "opened share /srv/team{a}")
_ROUTINE = ("read {n} bytes in {a} ms", "wrote {n} bytes to volume {a}", "listed {b} entries")
_CLOSING = "session closed after {b} s"
# Each is harmless most of the time, so that no detector can be perfect.
_DOUBTFUL = ("password rejected for user={user}", "retrying upload of chunk {b}")
_HARMFUL = (
    "permission denied on /etc/keys/{b}",
    "sent archive of {n} bytes to outside host 203.0.113.{b}",
    "audit trail truncated by user={user}",
)


def generate(seed: int) -> tuple[bytes, bytes]:
    random = np.random.default_rng(seed)
    return log(range(600), random), log(range(600, 1000), random)


def log(jobs: range, random: np.random.Generator) -> bytes:
    """Lines of `<Label> <Time> <Host> <Content>`, in which the jobs overlap."""
    lines = []
    for job in jobs:
        user, seconds = random.choice(_USERS), itertools.count(60 * job, 20)
        for label, message in _job(random):
            a, b, n = random.integers((9, 250, 10**6)) + 1
            time = f"{_START + timedelta(seconds=next(seconds)):%Y-%m-%dT%H:%M:%SZ}"
            text = message.format(user=user, a=a, b=b, n=n)
            lines.append((time, f"{label} {time} files{job % 2} {text} [job-{job}]\n"))
    return "".join(line for _, line in sorted(lines, key=lambda pair: pair[0])).encode()


def _job(random: np.random.Generator) -> list[tuple[str, str]]:
    steps = [("-", str(message)) for message in random.choice(_ROUTINE, random.integers(2, 9))]
    for share, label, messages in (
        (0.1, "-", _DOUBTFUL),
        (0.01, "ALERT", _DOUBTFUL),
        (0.1, "ALERT", _HARMFUL),
    ):
        if random.random() < share:
            steps.insert(random.integers(len(steps)), (label, random.choice(messages)))
    return [*(("-", message) for message in _OPENING), *steps, ("-", _CLOSING)]
