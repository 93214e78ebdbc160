import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netsecgame import InputError, load_scenario

CLEAN = """\
extends: [parts/services, parts/events]
networks:
  office: 10.0.1.0/24
hosts:
  desk: {address: 10.0.1.2}
  server:
    address: 10.0.1.3
    services: [ssh, http]
    data: boss/secret
start:
  controlled_hosts: [desk]
goal:
  known_data: {desk: secret}
sensors:
  ids:
    covers: office
    detects: [port_scan]
    fn: 0.05
    fp: 0.001
"""


def load(content, name="mine.yaml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_scenario(name)


def meaning(scenario):
    rates = [(sensor.fn, sensor.fp) for sensor in scenario.spec.sensors.values()]
    return scenario.hosts, scenario.tasks, scenario.detects, rates


@pytest.mark.parametrize(
    "variant",
    [
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        "# My network\n---\n\n" + CLEAN.replace("\n", "  \n\n") + "---\n",
        CLEAN.replace("hosts:\n", "Hosts:\n").replace("controlled_hosts", "Controlled-Hosts"),
        CLEAN.replace("[desk]", "DESK")
        .replace("port_scan", "Port Scan")
        .replace(": secret", ": Secret"),
        CLEAN.replace("[ssh, http]", "ssh, http"),
        CLEAN.replace("0.05", "5%").replace("0.001", "1e-3"),
        CLEAN.replace("0.05", "0,05"),
        CLEAN.replace("10.0.1.0/24", "10.0.1.1/255.255.255.0"),
        CLEAN.replace("boss/secret", "[[boss, secret]]") + "benign:\nfirewall:\n",
        CLEAN.replace("desk: {", "desk: &plain {").replace(
            "  server:\n", "  server:\n    <<: *plain\n"
        ),
    ],
)
def test_a_file_as_people_save_it_means_the_same(variant):
    assert meaning(load(variant)) == meaning(load(CLEAN))


def test_values_that_yaml_would_misread_stay_text():
    scenario = load(CLEAN.replace("desk", "no") + "services:\n  ssh: {version: 1.10}\n")
    assert (scenario.hosts[0].name, scenario.services[0].version) == ("no", "1.10")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "    services:",
            "    servics:",
            "8: hosts.server.servics: unknown field; did you mean 'services'?",
        ),
        (
            "[ssh, http]",
            "[ssh, htpp]",
            "8: hosts.server.services: 'htpp' is not listed under `services`; did you mean 'http'?",
        ),
        (
            "[desk]",
            "[deks]",
            "11: start.controlled_hosts: unknown host, tag or network 'deks'; did you mean 'desk'?",
        ),
        (
            "[desk]",
            "[10.0.1.22]",
            "11: start.controlled_hosts: no host is at 10.0.1.22; did you mean '10.0.1.2'?",
        ),
        ("[desk]", "[random]", "10: start: `random` needs hosts"),
        ("[desk]", "[]", "10: start: the attacker has no host"),
        (
            ": secret}",
            ": secrt}",
            "13: goal.known_data.desk: no host holds 'secrt'; did you mean 'secret'?",
        ),
        ("  known_data: {desk: secret}\n", "  description: win\n", "12: goal: is empty"),
        (
            "[port_scan]",
            "[portscan]",
            "17: sensors.ids.detects: unknown event 'portscan'; did you mean 'port_scan'?",
        ),
        ("10.0.1.3", "10.0.9.3", "7: hosts.server.address: 10.0.9.3 is in none of the `networks`"),
        ("10.0.1.3", "10.0.1.2", "7: hosts.server.address: 10.0.1.2 already belongs to desk"),
        ("10.0.1.3", "10.0.1.300", "7: hosts.server.address: '10.0.1.300' is not an address"),
        ("10.0.1.2}", "10.0.1.250, count: 9}", "5: hosts.desk.address: 10.0.2.0 is in none"),
        ("0.05", "5", "18: sensors.ids.fn: a chance is at most 1; write one such as 0.05 or 5%"),
        ("0.05", "nan", "18: sensors.ids.fn: should be"),
        ("    fn: 0.05\n", "", "15: sensors.ids.fn: missing"),
        ("  server:", "  Desk:", "6: Desk: already given on line 5"),
        ("  server:", "  office:", "6: hosts.office: 'office' is already the name of a network"),
        ("  server:", '  "a\\e[2J":', "6: hosts.a\x1b[2J: a name needs"),
        (
            "hosts:\n  desk",
            "  wide: 10.0.0.0/8\nhosts:\n  desk",
            "3: networks.office: overlaps wide",
        ),
        ("[ssh, http]", "[ssh, http", "8: not valid YAML"),
        ("    data", "\tdata", "9: not valid YAML"),
        (
            "parts/events",
            "parts/event",
            "1: extends: parts/event: no such scenario or file; did you mean 'parts/events'?",
        ),
        ("parts/events", "mine.yaml", "1: extends: mine.yaml extends this file in turn"),
        ("networks:", "format: 2\nnetworks:", "2: format: this release reads format 1"),
        (
            "sensors:",
            "events: {x: {action: FindDta, at: source}}\nsensors:",
            "14: events.x.action: unknown action 'FindDta'; did you mean 'FindData'?",
        ),
    ],
)
def test_an_error_names_file_line_field_and_cure(old, new, message):
    with pytest.raises(InputError, match="^" + re.escape(f"mine.yaml:{message}")):
        load(CLEAN.replace(old, new))


def test_a_decimal_comma_inside_braces_is_not_misread_as_zero():
    with pytest.raises(InputError, match=r"sensors\.ids\.5: unknown field"):
        load("extends: enterprise\nsensors: {ids: {covers: all, detects: [], fp: 0, fn: 0,5}}")


def test_an_error_in_an_extended_file_names_that_file():
    load(CLEAN, "site/base.yaml")
    with pytest.raises(InputError, match=r"^site/base\.yaml:11: start"):
        load("extends: base.yaml\nhosts: {desk: null}", "site/child.yaml")


def test_extending_merges_mappings_replaces_lists_and_removes_on_null():
    load(CLEAN, "base.yaml")
    child = load(
        "extends: base.yaml\nHosts:\n  server: {services: smb}\nsensors:\n  ids: null\nevents:\n"
    )
    server = child.spec.hosts["server"]
    assert (server.address, server.services) == (["10.0.1.3"], ["smb"])
    assert (len(child.spec.sensors), len(child.spec.events)) == (0, 10)


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(BOMB, "more than 500,000 values", id="aliases"),
        pytest.param("a: " + "[" * 100 + "]" * 100, "nested more than 16 deep", id="nesting"),
        pytest.param("#" * 8_000_001, "larger than", id="size"),
        pytest.param("a: &a [*a]", "unknown alias", id="cycle"),
        pytest.param("", "not a scenario", id="empty"),
        pytest.param(CLEAN + "---\n" + CLEAN, "a second YAML document", id="two"),
        pytest.param("description: caf\xe9\n".encode("latin-1"), "save it as UTF-8", id="latin"),
        pytest.param("!!python/object/apply:os.getcwd []", "not a scenario", id="code"),
    ],
)
def test_what_is_no_scenario_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        load(content)


TOKENS = re.findall(r"[\w./]+|\s+|.", CLEAN)


@settings(max_examples=400)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(TOKENS) - 1),
            st.sampled_from([*TOKENS, "", "null", "-1", "[]", "{}", "random", "é"]),
        ),
        max_size=3,
    )
)
def test_any_small_edit_loads_or_gets_one_line(edits):
    tokens = dict(enumerate(TOKENS)) | dict(edits)
    try:
        outcome = load("".join(tokens.values())).name
    except InputError as error:
        outcome = str(error)
    assert re.fullmatch(r"mine|\S+\.yaml:\d+: .+", outcome)


def test_removing_what_was_not_inherited_is_a_typo():
    with pytest.raises(InputError, match=r"mine\.yaml:2: .* did you mean 'flow_monitor'"):
        load("extends: enterprise\nsensors: {flow_monitr: null}")


def test_merged_mappings_give_way_to_earlier_ones_and_to_own_fields():
    hosts = (
        "  a: &a {address: 10.0.1.7, tags: old, services: ssh}\n"
        "  b: &b {Address: 10.0.1.8, tags: new}\n"
        "  c: {<<: [*b, *a], address: 10.0.1.9}\n"
    )
    merged = load(CLEAN.replace("hosts:\n", f"hosts:\n{hosts}", 1)).spec.hosts["c"]
    assert (merged.address, merged.tags, merged.services) == (["10.0.1.9"], ["new"], ["ssh"])


def test_an_accent_is_the_same_however_it_is_composed():
    text = CLEAN.replace("desk:", "caf\xe9:", 1).replace("desk", "cafe\u0301")
    assert load(text).tasks == load(CLEAN).tasks


@pytest.mark.parametrize(
    ("name", "what"), [("parts/events", "a part of a scenario"), ("cards/wifi", "a sensor card")]
)
def test_a_shipped_file_that_is_no_scenario_is_told_for_what_it_is(name, what, nsg):
    assert f"{name}: {what}, to name under" in nsg.error("scenario", "show", name)
