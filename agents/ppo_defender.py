"""MaskablePPO as the defender, beside three fixed policies. It needs the `ppo` extra."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import netsecgame  # noqa: F401 (registers the environments)

STEPS, GAMES = 600_000, 2_000
GAME: dict[str, Any] = {"id": "netsecgame/Defender-v0", "scenario": "two_networks"}


def kappa_rule(observations: Any, masks: Any) -> Any:
    """Investigate the host on which an attack is likeliest, if it is likely at all."""
    margins = observations["attack_margin"]
    return np.where(margins.max(axis=1) > 0, 1 + margins.argmax(axis=1), 0)


def report(name: str, policy: Callable[[Any, Any], Any]) -> None:
    """The mean return of first episodes, with other seeds than training's."""
    games = gymnasium.make_vec(num_envs=GAMES, **GAME)
    observations, info = games.reset(seed=1_000)
    returns, playing = np.zeros(GAMES), np.ones(GAMES, bool)
    while playing.any():
        actions = policy(observations, info["action_mask"])
        observations, rewards, terminated, truncated, info = games.step(actions)
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    print(f"{name:12}{returns.mean():7.1f} ± {1.96 * returns.std() / GAMES**0.5:.1f}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    draw = np.random.default_rng(0)
    report("random", lambda _, masks: (masks * draw.random(masks.shape)).argmax(axis=1))
    report("idle", lambda _, masks: np.zeros(len(masks), int))
    report("kappa rule", kappa_rule)
    games = VecNormalize(make_vec_env(lambda: gymnasium.make(**GAME), 32), gamma=0.95)
    settings: dict[str, Any] = {"n_steps": 128, "batch_size": 512, "n_epochs": 4, "gamma": 0.95}
    model = MaskablePPO(
        "MultiInputPolicy", games, learning_rate=1e-3, ent_coef=0.01, seed=0, **settings
    )
    # Begin by mostly waiting: a defender that acts at random never sees an attack unfold.
    model.policy.action_net.bias.data[0] = 5
    model.learn(STEPS)
    report(
        "PPO",
        lambda seen, masks: model.predict(games.normalize_obs(seen), None, None, True, masks)[0],
    )
