"""Models for the tests, and the definition of the ranking written out as an enumeration."""

import itertools


def make_case(kappas, sensors, reports=None):
    """Events e0, e1, ... (even ones are attacks) and sensors s0, s1, ... from (fp, fn, events)."""
    reports = range(len(sensors)) if reports is None else reports
    return {
        "events": {f"e{i}": {"kappa": k, "attack": i % 2 == 0} for i, k in enumerate(kappas)},
        "sensors": {
            f"s{i}": {"fp_kappa": fp, "fn_kappa": fn, "detects": [f"e{e}" for e in events]}
            for i, (fp, fn, events) in enumerate(sensors)
        },
        "reports": [f"s{i}" for i in reports],
    }


def random_case(rng, events, sensors, widths, kappas=(0, 6), fps=(0, 3)):
    return make_case(
        [rng.randint(*kappas) for _ in range(events)],
        [
            (rng.randint(*fps), rng.randint(0, 2), rng.sample(range(events), rng.randint(*widths)))
            for _ in range(sensors)
        ],
        [sensor for sensor in range(sensors) if rng.random() < 0.9],
    )


def world_rank(case, world, silence):
    rank = sum(case["events"][event]["kappa"] for event in world)
    for name, sensor in case["sensors"].items():
        seen = len(world.intersection(sensor["detects"]))
        if name in case["reports"]:
            rank += 0 if seen else sensor["fp_kappa"]
        elif silence:
            rank += seen * sensor["fn_kappa"]
    return rank


def enumerate_ranks(case, silence):
    """The lowest rank, each event's [kappa, kappa_not], and the attack margin."""
    events = case["events"]
    sizes = range(len(events) + 1)
    worlds = [frozenset(world) for n in sizes for world in itertools.combinations(events, n)]
    ranks = {world: world_rank(case, world, silence) for world in worlds}
    lowest = min(ranks.values())
    pairs = {
        event: [
            min(rank for world, rank in ranks.items() if (event in world) == occurs) - lowest
            for occurs in (True, False)
        ]
        for event in events
    }
    attacks = {name for name, event in events.items() if event["attack"]}
    calm = min(rank for world, rank in ranks.items() if not world & attacks)
    return lowest, pairs, calm - lowest


def pairs_of(ranking):
    return {name: [rank.kappa, rank.kappa_not] for name, rank in ranking.items()}
