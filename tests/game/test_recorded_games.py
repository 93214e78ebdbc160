"""Games recorded on the original NetSecGame replay exactly."""

import pytest

from netsecgame import Action, Game
from netsecgame.game_components import LOGFILE
from tests.shared import reference_lines

RECORDINGS = [
    "defender",
    "one_network",
    "scenario1",
    "three_net_scenario",
    "two_networks",
    "two_networks_small",
    "two_networks_tiny",
]


def as_recorded(state):
    def by_host(mapping, spell):
        return {str(host): sorted(map(spell, values)) for host, values in mapping.items()}

    return {
        "known_networks": sorted(map(str, state.known_networks)),
        "known_hosts": sorted(map(str, state.known_hosts)),
        "controlled_hosts": sorted(map(str, state.controlled_hosts)),
        "known_services": by_host(
            state.known_services, lambda s: [s.name, s.type, s.version, s.is_local]
        ),
        "known_data": by_host(state.known_data, lambda item: [item.owner, item.id, item.type]),
        "known_blocks": by_host(state.known_blocks, str),
    }


def log_sizes(state):
    return {
        str(host): item.size
        for host, items in state.known_data.items()
        for item in items
        if item == LOGFILE
    }


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_episode_replays(name):
    for episode in reference_lines(f"compat/traces/{name}.jsonl.gz"):
        game = Game(episode["task"], players=list(episode["start"]))
        for role, start in episode["start"].items():
            assert as_recorded(game.observe(role).state) == start, episode["id"]
        endings, logs_seen = {}, set()
        for number, step in enumerate(episode["steps"]):
            where = f"{episode['id']}, step {number}"
            seen = game.step(Action.from_dict(step["action"]), step["role"])
            assert (as_recorded(seen.state), seen.end) == (step["state"], step["end"]), where
            if seen.end:
                endings[step["role"]] = (step["reward"], step["end_reason"])
            else:
                assert (seen.reward, seen.info) == (step["reward"], {}), where
            # The original never refreshes a log that a player has seen, so compare first sights.
            for host in step["log_sizes"].keys() - logs_seen if name != "defender" else ():
                assert log_sizes(seen.state)[host] == step["log_sizes"][host], where
                logs_seen.add(host)
        for role, ending in endings.items():
            final = game.observe(role)
            assert (final.reward, final.info["end_reason"]) == ending, episode["id"]
