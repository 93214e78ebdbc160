from pathlib import Path

from netsecgame import parse_logs


def write(lines, name="a.log"):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def parsed(lines, **settings):
    return parse_logs(write(lines), **settings).lines


def events(lines, **settings):
    return parsed(lines, **settings)["event"].to_list()


def templates(lines, **settings):
    return parsed(lines, **settings)["template"].to_list()
