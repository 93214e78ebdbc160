"""Playing environments at random, and comparing what comes of it."""

import gymnasium
import numpy as np

import netsecgame  # noqa: F401

ATTACKER, DEFENDER = "netsecgame/Attacker-v0", "netsecgame/Defender-v0"
VARIANTS = {
    "concept": (ATTACKER, {}),
    "concrete": (ATTACKER, {"view": "concrete"}),
    "defender": (DEFENDER, {}),
}


def make(variant, **options):
    env_id, fixed = VARIANTS[variant]
    return gymnasium.make(env_id, **fixed | options)


def make_vec(variant, num_envs, **options):
    env_id, fixed = VARIANTS[variant]
    return gymnasium.make_vec(env_id, num_envs, **fixed | options)


def plain(value):
    """As nested lists and dicts, which can be compared."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.dtype == object):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def pick(masks, draw):
    """A valid action for each mask; half the time a wait, so that episodes get somewhere."""
    chosen = (masks * draw.random(masks.shape)).argmax(axis=-1)
    return chosen * (draw.random(chosen.shape) < 0.5)


def rollout(env, steps, seed=0):
    """Every result of playing on from where `env` stands."""
    draw, results = np.random.default_rng(seed), []
    for _ in range(steps):
        results.append(env.step(pick(env.unwrapped.action_masks(), draw)))
        if isinstance(env, gymnasium.Env) and (results[-1][2] or results[-1][3]):
            results.append(env.reset())
    return plain(results)


def act(env, name):
    return env.step(env.unwrapped.action_names.index(name))
