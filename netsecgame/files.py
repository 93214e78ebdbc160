"""Reading and writing files. No crash, full disk or second process spoils an earlier one."""

import contextlib
import csv
import errno
import io
import itertools
import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from netsecgame.errors import InputError, printable

PathLike = str | os.PathLike[str]

CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"  # all but tabs and line breaks


def read_small(path: Path, most_bytes: int, cure: str) -> bytes:
    """All of a file that must fit in memory. `cure` says what to give in place of a missing one."""
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {cure}") from None
    if len(content) > most_bytes:
        raise InputError(f"{path}: larger than {most_bytes:,} bytes; use fewer entries")
    return content


def check_destination(path: Path, overwrite: bool) -> None:
    """Fail now, not after the work, if `path` cannot or should not be written."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a regular file; give a file name")
        if path.exists() and not overwrite:
            raise InputError(f"{path}: already exists; choose another name or add --overwrite")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        cause = "that is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(
            f"{path}: cannot write to {path.parent}/ ({cause}); choose another folder"
        ) from None


def check_output(path: Path | None, inputs: Iterable[Path | None], overwrite: bool) -> None:
    if path:
        check_destination(path, overwrite=True)
        if path.resolve() in {read.resolve() for read in inputs if read}:
            raise InputError(f"{path}: that is one of the files to read; choose another name")
        check_destination(path, overwrite)


def safe_name(words: str) -> str:
    """`words` as a short name that any file system, shell or MLflow takes."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", words)[:100]


def check_page_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the report is a web page; end its name in .html")


def numbered(path: Path) -> Iterator[Path]:
    """`path`, and then the same with -2, -3 and so on before its suffix."""
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def claim(path: Path) -> Path:
    """Create the first of `numbered(path)` that does not exist yet, empty."""
    names = numbered(path)
    while True:
        with contextlib.suppress(FileExistsError):
            (name := next(names)).touch(exist_ok=False)
            return name


def publish(draft: Path, path: Path) -> bool:
    """Give a finished file the name `path`, unless that is taken."""
    try:
        path.hardlink_to(draft)
    except OSError:
        # Either the name is taken, or this file system has no links and a narrow race must do.
        if os.path.lexists(path):
            return False
        draft.replace(path)
    return True


def save(path: Path, content: bytes | Iterable[bytes], overwrite: bool) -> Path:
    """`write_whole`, with a failure as one line."""
    try:
        return write_whole(path, content, overwrite)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; make room or choose another file") from None


def without_controls(text: str) -> str:
    """As `printable`, but for a file, in which lines may stay."""
    return re.sub(CONTROLS, lambda control: printable(control[0]), text)


def inert(text: str) -> str:
    """`text` as a cell that no spreadsheet takes for a formula, and no terminal for an order."""
    text = without_controls(text)
    return f"'{text}" if text.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else text


def as_csv(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """A table in which no text can pass for a spreadsheet's formula."""

    def cell(value: object) -> object:
        return inert(value) if isinstance(value, str) else value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in itertools.chain([headings], rows))
    return text.getvalue().encode()


def write_whole(path: Path, content: bytes | Iterable[bytes], overwrite: bool) -> Path:
    """Write all of `content` or nothing, and return where: beside `path` if that is taken."""
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            return draft.replace(path)
        return next(name for name in numbered(path) if publish(draft, name))
    finally:
        draft.unlink(missing_ok=True)


def append_line(path: Path, line: bytes) -> None:
    """Add a line in one write, so that two processes' lines never mingle."""
    with path.open("a+b", buffering=0) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        was_cut = file.read(1) not in (b"", b"\n")  # by a kill, which must not spoil this one too
        content = b"\n" * was_cut + line + b"\n"
        if (written := file.write(content)) < len(content):
            if file.tell() == os.fstat(file.fileno()).st_size:
                file.truncate(file.tell() - written)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
