"""Any figure as a file. Importing matplotlib takes a while, so import this when needed."""

import io
import warnings
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from netsecgame.errors import InputError

# For each format, the metadata to leave out so that equal figures are equal files.
_UNDATED: dict[str, dict[str, None]] = {
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
    ".png": {},
}


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _UNDATED:
        raise InputError(f"{path}: not a figure's format; end the name in .svg, .pdf or .png")


def render(figure: Figure, suffix: str) -> bytes:
    """The same bytes for the same figure. Text stays text, which can be searched and edited."""
    file, suffix = io.BytesIO(), suffix.lower()
    with (
        mpl.rc_context({"svg.hashsalt": "netsecgame", "svg.fonttype": "none", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does")
        figure.savefig(file, format=suffix[1:], dpi=200, metadata=_UNDATED[suffix])
    return file.getvalue()
