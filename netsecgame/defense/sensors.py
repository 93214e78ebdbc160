"""From events to reports, and from reports to alarms.

A step is `tick`, then `attack` for each of the attacker's events, `add_noise` and `respond`.
"""

from netsecgame.defense.monitor import Monitor
from netsecgame.jit import inline
from netsecgame.primitives import bits
from netsecgame.primitives.index import ABSENT, slot_of
from netsecgame.primitives.randomness import exponential, uniform
from netsecgame.primitives.records import Array, Record
from netsecgame.scenario.model import NONE


@inline
def warm_up(monitor: Monitor, stream: Record) -> None:
    """Forget the last episode, and fill one window with ordinary noise."""
    clock = monitor.clock
    for position in range(clock.live_count):
        monitor.watches[monitor.live[position]].live = False
    for host in range(len(monitor.hosts)):
        watched = monitor.hosts[host]
        watched.reports = watched.no_reports
        watched.alarm, watched.alarm_since = watched.alarm_unprompted, clock.now
        watched.called = watched.changed = False
    clock.live_count = clock.changed_count = clock.false_alarms = 0
    bits.clear(monitor.caught)
    clock.next_noise = exponential(stream)
    for _ in range(clock.window):
        clock.now += 1
        add_noise(monitor, stream)
    clock.began_at, clock.awaits_step = clock.now, clock.stepped


@inline
def tick(monitor: Monitor) -> None:
    """Begin a step: reports that are a window old stop counting."""
    clock = monitor.clock
    clock.now += 1
    clock.awaits_step = clock.stepped
    for position in range(clock.live_count - 1, -1, -1):
        watch = monitor.watches[monitor.live[position]]
        if clock.now - watch.reported_at >= clock.window:
            clock.live_count -= 1
            monitor.live[position] = monitor.live[clock.live_count]
            _toggle(monitor, watch)


@inline
def attack(monitor: Monitor, player: int, event: int, host: int, stream: Record) -> None:
    monitor.attacked_at[host, player] = monitor.clock.now
    _await_verdict(monitor, host)  # An alarm that already sounds there now catches the attacker.
    _expose(monitor, event, host, not monitor.clock.deaf, stream)


@inline
def add_noise(monitor: Monitor, stream: Record) -> None:
    """Draw this step's benign events and false positives.

    Each source owns a stretch of a line as long as its hazard, and fires if a Poisson point falls
    there. That is one independent draw for each, at a cost that only those that fire pay.
    """
    clock, hazards = monitor.clock, monitor.hazards
    while clock.next_noise < hazards[-1]:
        position = _source_at(monitor, clock.next_noise)
        source = monitor.noise[position]
        if source.event != NONE:
            _expose(monitor, source.event, source.site, True, stream)
        elif monitor.watches[source.site].busy_at != clock.now:
            _report(monitor, source.site)
        clock.next_noise = hazards[position + 1] + exponential(stream)
    clock.next_noise -= hazards[-1]


@inline
def respond(monitor: Monitor, verdicts: Array) -> bool:
    """Settle the alarm of each host whose reports changed.

    Returns False where the strategy must be consulted, as at a set of reports that `verdicts`
    lacks. Call again once it has been.
    """
    clock = monitor.clock
    if clock.awaits_step:
        return False
    while clock.changed_count:
        host = monitor.changed[clock.changed_count - 1]
        watched = monitor.hosts[host]
        verdict = watched.called if clock.stepped else slot_of(verdicts, watched.reports).value
        if verdict == ABSENT:
            return False
        if verdict and not _catch(monitor, host) and not watched.alarm:
            clock.false_alarms += clock.now > clock.began_at
        watched.alarm_since = watched.alarm_since if watched.alarm else clock.now
        watched.alarm = verdict != 0
        watched.changed = False
        clock.changed_count -= 1
    return True


@inline
def call(monitor: Monitor, host: int, alarm: bool) -> None:
    """Take a stepped strategy's word that the alarm on `host` now sounds, or no longer."""
    monitor.hosts[host].called = alarm
    _await_verdict(monitor, host)


@inline
def _catch(monitor: Monitor, host: int) -> bool:
    """An alarm catches whoever caused an event on its host within the window. Was there anyone?"""
    anyone = False
    for player in range(len(monitor.caught)):
        if monitor.clock.now - monitor.attacked_at[host, player] < monitor.clock.window:
            monitor.caught[player] = anyone = True
    return anyone


@inline
def _expose(monitor: Monitor, event: int, host: int, heard: bool, stream: Record) -> None:
    """Draws as many numbers if the event is not `heard`, so that all else stays the same."""
    watched = monitor.hosts[host]
    bounds = monitor.witness_bounds[watched.post]
    for position in range(bounds[event], bounds[event + 1]):
        index = watched.first_watch + monitor.witnesses[position]
        if heard:
            monitor.watches[index].busy_at = monitor.clock.now
        if uniform(stream) >= monitor.watches[index].fn and heard:
            _report(monitor, index)


@inline
def _report(monitor: Monitor, index: int) -> None:
    watch, clock = monitor.watches[index], monitor.clock
    watch.reported_at = clock.now
    if not watch.live:
        monitor.live[clock.live_count] = index
        clock.live_count += 1
        _toggle(monitor, watch)


@inline
def _toggle(monitor: Monitor, watch: Record) -> None:
    watch.live = not watch.live
    monitor.hosts[watch.host].reports ^= watch.key
    _await_verdict(monitor, watch.host)


@inline
def _await_verdict(monitor: Monitor, host: int) -> None:
    if not monitor.hosts[host].changed:
        monitor.hosts[host].changed = True
        monitor.changed[monitor.clock.changed_count] = host
        monitor.clock.changed_count += 1


@inline
def _source_at(monitor: Monitor, point: float) -> int:
    position = monitor.guide[int(point * monitor.clock.guide_scale)]
    while monitor.hazards[position + 1] <= point:
        position += 1
    return position
