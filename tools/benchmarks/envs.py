"""The environments' step rates, each timed through its public call.

The actions are valid ones, drawn at random in a first pass and replayed from the same seed.
"""

import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

import netsecgame

ATTACKER, DEFENDER = "netsecgame/Attacker-v0", "netsecgame/Defender-v0"
Sampler = Callable[[], float]  # gives steps for each CPU second

_draw = np.random.default_rng(0)


def _valid(masks: Any) -> Any:
    return (masks * (1 + _draw.random(masks.shape, np.float32))).argmax(axis=-1)


def vector(env_id: str, games: int, steps: int = 1_000_000, **options: Any) -> Sampler:
    env = gymnasium.make_vec(env_id, games, **options)
    info, rounds = env.reset(seed=0)[1], []
    for _ in range(steps // games):
        rounds.append(_valid(info["action_mask"]))
        info = env.step(rounds[-1])[4]

    def sample() -> float:
        env.reset(seed=0)
        began = time.process_time()
        for actions in rounds:
            env.step(actions)
        return games * len(rounds) / (time.process_time() - began)

    return sample


def single(env_id: str, steps: int = 100_000, **options: Any) -> Sampler:
    env = gymnasium.make(env_id, **options)
    info, actions = env.reset(seed=0)[1], []
    for _ in range(steps):
        actions.append(int(_valid(info["action_mask"])))
        *_, terminated, truncated, info = env.step(actions[-1])
        info = env.reset()[1] if terminated or truncated else info

    def sample() -> float:
        env.reset(seed=0)
        began = time.process_time()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps / (time.process_time() - began)

    return sample


def parallel(steps: int = 50_000) -> Sampler:
    env = netsecgame.parallel_env()
    infos, rounds = env.reset(seed=0)[1], []
    for _ in range(steps):
        rounds.append({agent: int(_valid(infos[agent]["action_mask"])) for agent in env.agents})
        infos = env.step(rounds[-1])[4]
        infos = infos if env.agents else env.reset()[1]

    def sample() -> float:
        env.reset(seed=0)
        began = time.process_time()
        for actions in rounds:
            env.step(actions)
            if not env.agents:
                env.reset()
        return steps / (time.process_time() - began)

    return sample


def samplers() -> dict[str, Sampler]:
    return {
        "`Attacker-v0`": single(ATTACKER),
        "`Attacker-v0`, 1,024 games": vector(ATTACKER, 1_024),
        "`Attacker-v0`, 4,096 games": vector(ATTACKER, 4_096),
        "`Attacker-v0`, 1,024 games, concrete": vector(ATTACKER, 1_024, 200_000, view="concrete"),
        "`Attacker-v0`, 1,024 games, a pool": vector(
            ATTACKER, 1_024, 200_000, scenario="generated:30-100:20"
        ),
        "`Defender-v0`": single(DEFENDER),
        "`Defender-v0`, 1,024 games": vector(DEFENDER, 1_024),
        "`parallel_env`": parallel(),
    }
