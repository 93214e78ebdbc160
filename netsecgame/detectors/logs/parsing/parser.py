"""A fitted parser: its templates, and which of them each line of a log belongs to."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from netsecgame.detectors.logs.parsing.drain import ANY, Drain
from netsecgame.detectors.logs.parsing.options import ParserOptions
from netsecgame.detectors.logs.parsing.reading import Log

FORMAT = 1


@dataclass(frozen=True)
class Events:
    ids: NDArray[np.int32]
    """For each line, its place in `templates`."""
    templates: list[str]
    known: int
    """So many templates are the parser's. The rest were made for the lines that none matched."""

    @property
    def unseen(self) -> NDArray[np.bool_]:
        return self.ids >= self.known


@dataclass(frozen=True)
class LogParser:
    options: ParserOptions
    templates: list[str]

    @classmethod
    def fit(cls, log: Log, rows: NDArray[Any] | None = None) -> Self:
        """Learn from the `rows` of `log.lines`, given as positions or as a mask; or from all."""
        chosen = log.lines["text"].to_numpy()[slice(None) if rows is None else rows]
        drain = Drain(log.options.depth, log.options.similarity)
        for text in log.texts.gather(np.unique(chosen)):
            drain.add(text.split())
        return cls(log.options, [" ".join(words) for words in drain.templates])

    def match(self, log: Log) -> Events:
        """`log` must have been read with this parser's `options`."""
        drain = Drain(self.options.depth, self.options.similarity)
        known = sorted(enumerate(map(str.split, self.templates)), key=lambda e: e[1].count(ANY))

        def event(words: list[str]) -> int:
            for number, template in known:
                pairs = zip(template, words, strict=False)
                if len(template) == len(words) and all(own in (ANY, word) for own, word in pairs):
                    return number
            return len(known) + drain.add(words)

        ids = np.array([event(text.split()) for text in log.texts], np.int32)
        templates = self.templates + [" ".join(words) for words in drain.templates]
        return Events(ids[log.lines["text"].to_numpy()], templates, len(known))

    def as_dict(self) -> dict[str, Any]:
        options = self.options.model_dump(mode="json", include=set(ParserOptions.model_fields))
        return {"format": FORMAT, "options": options, "templates": self.templates}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(ParserOptions(**stored["options"]), stored["templates"])
