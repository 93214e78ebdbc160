"""Registers the environments with Gymnasium as soon as that is imported, before or after us.

Importing it here would add a third of a second to every command.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

_SIDES = ("Attacker", "Defender")


def register_when_imported() -> None:
    if "gymnasium" in sys.modules:
        _register(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _Lookout())


def _register(gymnasium: Any) -> None:
    for side in _SIDES:
        gymnasium.register(
            f"netsecgame/{side}-v0",
            entry_point=f"netsecgame.envs.single:{side}Env",
            vector_entry_point=f"netsecgame.envs.vector:{side}VectorEnv",
            # The environments see to both themselves, and these wrappers cost a third of a step.
            order_enforce=False,
            disable_env_checker=True,
        )


class _Lookout:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "gymnasium" else None
        if spec:
            run = spec.loader.exec_module

            def run_and_register(module: Any) -> None:
                run(module)
                _register(module)

            spec.loader.exec_module = run_and_register
        return spec
