"""MaskablePPO as the defender, beside three fixed policies. It needs the `ppo` extra."""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import TransformObservation
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import netsecgame  # noqa: F401 (registers the environments)

STEPS, GAMES, GAME = 800_000, 2_000, "netsecgame/Defender-v0"
PPO: dict[str, Any] = {"n_steps": 128, "batch_size": 512, "n_epochs": 4, "learning_rate": 2e-3}
draw = np.random.default_rng(0)


def kappa_rule(margins: Any, masks: Any) -> Any:
    """Investigate the host on which an attack is likeliest, if it is likely at all."""
    return np.where(margins.max(axis=1) > 0, 1 + margins.argmax(axis=1), 0)


def report(name: str, policy: Any) -> None:
    """The mean return of first episodes, with other seeds than training's."""
    games = gymnasium.make_vec(GAME, GAMES)
    seen, info = games.reset(seed=5_000)
    returns, playing = np.zeros(GAMES), np.ones(GAMES, bool)
    while playing.any():
        actions = policy(seen["attack_margin"], info["action_mask"])
        seen, rewards, terminated, truncated, info = games.step(actions)
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    print(f"{name:12}{returns.mean():7.1f} ± {1.96 * returns.std() / GAMES**0.5:.1f}")


def features(margins: Any) -> Any:
    return np.clip(margins + 2, 0, 5).astype(np.float32)  # 0 on a quiet host


def make() -> gymnasium.Env[Any, Any]:
    env: Any = gymnasium.make(GAME)
    space = gymnasium.spaces.Box(0, 5, env.observation_space["attack_margin"].shape)
    return TransformObservation(env, lambda seen: features(seen["attack_margin"]), space)


if __name__ == "__main__":
    torch.set_num_threads(1)
    report("random", lambda _, masks: (masks * draw.random(masks.shape)).argmax(axis=1))
    report("idle", lambda _, masks: np.zeros(len(masks), int))
    report("kappa rule", kappa_rule)
    games = VecNormalize(make_vec_env(make, 32), norm_obs=False, gamma=0.9)
    model = MaskablePPO("MlpPolicy", games, gamma=0.9, ent_coef=0.01, seed=0, **PPO)
    # It begins by mostly waiting, and all but never isolating, whose cost comes late and in lumps.
    bias = model.policy.action_net.bias.data
    bias[0], bias[len(bias) // 2 + 1 :] = 3, -5
    model.learn(STEPS)
    report("PPO", lambda seen, m: model.predict(features(seen), None, None, True, m)[0])
