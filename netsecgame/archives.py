"""Zip archives, unpacked in no more memory than their size on disk justifies."""

import io
import os
import zipfile
from typing import IO

from netsecgame.errors import InputError

MAX_BYTES = 2_000_000_000  # unpacked
MAX_EXPANSION = 100  # A detector's trees reach about 6.
_CURE = "give it as it was saved"


def unpacked(file: IO[bytes], name: object) -> io.BytesIO:
    """The same archive without compression, which any library can then be left to read."""
    archive = zipfile.ZipFile(file)
    size = _unpacked_size(archive)
    if size > MAX_BYTES:
        raise InputError(f"{name}: unpacks to over {MAX_BYTES:,} bytes; make a smaller model")
    if size > MAX_EXPANSION * file.seek(0, os.SEEK_END):
        raise InputError(f"{name}: expands more than {MAX_EXPANSION} times; {_CURE}")
    # zipfile unpacks the other methods without bounds, whatever size a member declares.
    if {m.compress_type for m in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputError(f"{name}: compressed by an unusual method; {_CURE}")
    return _without_compression(archive)


def within_expansion(content: bytes) -> bytes:
    """An archive of our own, with its compression undone if `unpacked` would refuse it."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    fits = _unpacked_size(archive) <= MAX_EXPANSION * len(content)
    return content if fits else _without_compression(archive).getvalue()


def _unpacked_size(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def _without_compression(archive: zipfile.ZipFile) -> io.BytesIO:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as plain:
        for member in archive.infolist():
            with archive.open(member) as content:
                # Reading past the end makes zipfile check the CRC.
                plain.writestr(member.filename, content.read(member.file_size + 1))
    file.seek(0)
    return file
