"""Seeded damage to good files: what an editor, a script or a failing disk might do to them."""

import io
import json
import re
import zipfile

WORDS = [
    *("null", "~", "[]", "{}", "[[]]", "[null]", '{"a":null}', "true", "no", "0", "-1", "0.5"),
    *("1e400", "nan", "1,5", "5%", "1_0", "0x", "\u0663", *"\"',;|:-#*\\/.(?=%"),
    *("&a", "*a", "<<", r"\ud800", "..", "=1+1", "<b>", "[/red]", "$x$"),
    *("", " ", "\t", "\n", "\r", "\0", "\x1b[2J", "\x1f", "\x85", "\u2028", "\ufeff", "\xa0"),
    *("9" * 20, "9" * 5_000, "x" * 300, "[" * 300, "2024-02-30", "25:61:61", "0.0.0.0/0", "::"),
    *("random", "all", "all_local", "é"),
]
_PIECE = re.compile(rb"[\w.]+|.", re.DOTALL)


def edited(content, random):
    """`content` with up to three words or lines replaced, repeated or removed."""
    for _ in range(random.randint(1, 3)):
        by_line = random.random() < 0.2
        pieces = (content.splitlines(True) if by_line else _PIECE.findall(content)) or [b""]
        words = [at for at, piece in enumerate(pieces) if len(piece) > 1 or piece.isalnum()]
        at = random.choice(words if words and random.random() < 0.8 else range(len(pieces)))
        word = random.choice(WORDS).encode()
        choices = [word, word, word + pieces[at], random.choice(pieces), pieces[at] * 2, b""]
        pieces[at] = random.choice(choices)
        content = b"".join(pieces)
    return content


def corrupted(content, random):
    """`content` cut short, or with a few bytes changed."""
    at = random.randrange(len(content))
    if random.random() < 0.2:
        return content[:at]
    return content[:at] + random.randbytes(random.randint(1, 2)) + content[at + 1 :]


def damaged(content, random):
    return (edited if random.random() < 0.85 else corrupted)(content, random)


def other_field(content, random):
    """A JSON text in which one value, at any depth, is another."""
    whole = parent = json.loads(content)
    while True:
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list)) or random.random() < 0.2:
            break
        parent = parent[key]
    parent[key] = random.choice([None, [], {}, [[]], -1, 10**30, 0.5, True, random.choice(WORDS)])
    return json.dumps(whole).encode()


def repacked(archive, changes, method=zipfile.ZIP_STORED):
    """A sound zip archive, in which `changes` maps some members' names to new contents."""
    old, packed = zipfile.ZipFile(io.BytesIO(archive)), io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as new:
        for name in old.namelist():
            new.writestr(name, changes[name] if name in changes else old.read(name))
    return packed.getvalue()
