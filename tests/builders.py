"""Small scenarios and moves for tests."""

import json
import random

from netsecgame import IP, Action, ActionType, Data, Network, Service, train

DESK, SERVER, VAULT, OUTSIDE = map(IP, ("10.0.1.2", "10.0.2.2", "10.0.3.2", "203.0.113.9"))
SSH = Service("ssh", "passive", "8.1.0", is_local=False)
BASH = Service("bash", "passive", "5.0.0", is_local=True)
SECRET = Data("boss", "secret")
WAIT = Action(ActionType.Wait)


def toy(**changes):
    """A desk reaches a server that holds a secret; only the server reaches the vault."""
    return {
        "extends": "parts/services",
        "networks": {
            "office": "10.0.1.0/24",
            "servers": "10.0.2.0/24",
            "deep": "10.0.3.0/24",
            "internet": "203.0.113.0/24",
        },
        "hosts": {
            "desk": {"address": DESK.ip},
            "server": {"address": SERVER.ip, "services": ["ssh", "bash"], "data": "boss/secret"},
            "vault": {"address": VAULT.ip, "services": "postgresql", "data": "boss/gold"},
            "outside": {"address": OUTSIDE.ip},
        },
        "firewall": {
            "allow": {
                "out": {"from": "all_local", "to": "internet"},
                "use": {"from": "desk", "to": "server"},
                "store": {"from": "server", "to": "vault"},
            }
        },
        "start": {"controlled_hosts": ["desk", "outside"]},
        "goal": {"known_data": {"outside": "secret"}},
    } | changes


def move(kind, source, target, **more):
    target_name = "target_network" if kind == "ScanNetwork" else "target_host"
    return Action(ActionType[kind], {"source_host": source, target_name: target, **more})


SCAN = move("ScanNetwork", DESK, Network("10.0.2.0", 24))
PROBE = move("FindServices", DESK, SERVER)
EXPLOIT = move("ExploitService", DESK, SERVER, target_service=SSH)
SEARCH = move("FindData", SERVER, SERVER)
SEND = move("ExfiltrateData", SERVER, OUTSIDE, data=SECRET)


def play(game, *actions, player=0):
    return [game.step(action, player) for action in actions][-1]


def logged(scenario, **flags):
    """A run's result, and the lines of its action log."""
    result = train(scenario, store_actions=True, **{"test_for": 1} | flags)
    return result, [json.loads(line) for line in result.actions.read_text().splitlines()]


def random_scenario(seed, most_in_a_zone=3):
    """Up to a dozen hosts, with any kind of start and goal. Some cannot be won."""
    draw = random.Random(seed)
    networks = {f"zone{n}": f"10.0.{n}.0/24" for n in draw.sample(range(1, 6), 3)}
    networks["internet"] = "203.0.113.0/24"
    offered = ["ssh", "http", "smb", "postgresql", "listener", "bash"]
    hosts = {
        f"{zone}_{n}": {
            "address": cidr.replace("0/24", str(n)),
            "services": draw.sample(offered, draw.choice([0, 1, 2, 2, 3])),
            "data": [f"someone/item_{zone}_{n}"],
        }
        for zone, cidr in networks.items()
        for n in range(1, draw.randint(2, most_in_a_zone + 1))
    }

    def some(values, most):
        return draw.sample(list(values), draw.randint(0, min(most, len(values))))

    def rules(count):
        ends = [*hosts, *networks]
        return {f"r{n}": {"from": draw.choice(ends), "to": draw.choice(ends)} for n in range(count)}

    def on_hosts(field, most):
        return {host: some(hosts[host][field], 2) for host in some(hosts, most)}

    owned = [draw.choice(list(hosts)), *some(hosts, 2)]
    items = [host["data"][0] for host in hosts.values()]
    goals = {
        "known_data": {
            draw.choice([*owned, *owned, *hosts]): draw.sample(items, draw.randint(1, 2))
        },
        "controlled_hosts": [draw.choice(list(hosts))],
        "known_hosts": [draw.choice(list(hosts))],
        "known_services": {
            host: some(hosts[host]["services"], 2) for host in draw.sample(list(hosts), 1)
        },
    }
    return {
        "extends": ["parts/services", "parts/monitoring"],
        "networks": networks,
        "hosts": hosts,
        "firewall": {"allow": rules(draw.randint(4, 14)), "deny": rules(draw.randint(0, 2))},
        "start": {
            "controlled_hosts": owned,
            "known_networks": some([*networks, *networks, "10.0.0.0/22", "0.0.0.0/0"], 4),
            "known_hosts": some(hosts, 1),
            "known_services": on_hosts("services", 1),
            "known_data": on_hosts("data", 1),
        },
        "goal": {
            kind: goals[kind]
            for kind in ("known_data" if seed % 2 else draw.choice(list(goals)), *some(goals, 1))
        },
        "max_steps": 2_000,
    }
