"""Users' own strategies: a function of one host's reports, or an object that sees all hosts."""

import copy
import hashlib
import inspect
import itertools
import math
import sys
import time
import traceback
import types
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from netsecgame.defense.posts import Post
from netsecgame.defense.strategies import Reports, Strategy
from netsecgame.errors import InputError, suggest

# A new function is asked the same questions over and over, until it has had this much.
_PROBES = 5_000
_PROBING_SECONDS = 0.2
_PROBED_SETS = 32


class OwnStrategy(Strategy):
    """Whatever the user's code raises or wrongly returns comes to one line."""

    def __init__(self, name: str, code: Any, source: bytes | None) -> None:
        super().__init__(name)
        self.code = code
        self.source = source  # of its file, which need not exist where it is unpickled

    def __reduce__(self) -> tuple[Any, ...]:
        if self.source is None:
            return adopt, (self.name, self.code)
        return load, (self.name, self.source)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            raise _failure(self.name, error) from error

    def _number(self, score: Any) -> float:
        try:
            if not (isinstance(score, str) or math.isnan(score)):
                return float(score)
        except (TypeError, ValueError):
            pass
        raise InputError(f"{self.name}: scored {score!r:.60}; return a number, or True or False")


class OwnFunction(OwnStrategy):
    """Its answers are remembered, so it is checked for giving the same one every time."""

    def __init__(self, name: str, code: Any, source: bytes | None) -> None:
        super().__init__(name, code, source)
        self._arity = _arity(name, code, "reports")
        self._answers: list[tuple[Reports, Post, float]] = []
        self._asked = 0

    def score(self, reports: Reports, post: Post) -> float:
        if not self._answers:
            self._probe(post)
        answer = (reports, post, self._ask(reports, post))
        self._asked += 1
        self._confirm(*self._answers[self._asked % len(self._answers)])
        self._confirm(*answer)
        if len(self._answers) < _PROBES:
            self._answers.append(answer)
        return answer[-1]

    def explain(self, reports: Reports, post: Post) -> str:
        return f"{self.name} scores this {self._ask(reports, post):g}; more than 0 would alarm"

    def _probe(self, post: Post) -> None:
        sizes = (0, len(post.sensors), 1, 2)
        sets = itertools.chain(*(itertools.combinations(post.sensors, size) for size in sizes))
        probes = map(frozenset, itertools.islice(sets, _PROBED_SETS))
        self._answers = [(reports, post, self._ask(reports, post)) for reports in probes]
        deadline = time.monotonic() + _PROBING_SECONDS
        for answer in itertools.islice(itertools.cycle(self._answers[::-1]), _PROBES):
            self._confirm(*answer)
            if time.monotonic() > deadline:
                break

    def _ask(self, reports: Reports, post: Post) -> float:
        return self._number(self._call(self.code, *(reports, post)[: self._arity]))

    def _confirm(self, reports: Reports, post: Post, earlier: float) -> None:
        # A sum over a set may differ in its last digits with the set's order.
        if not math.isclose(now := self._ask(reports, post), earlier, abs_tol=1e-12):
            raise InputError(
                f"{self.name}: answers inconsistently, first {earlier:g} and then {now:g} for "
                f"{sorted(reports)}; to use chance or memory, write a class with a `step` method"
            )


class OwnObject(OwnStrategy):
    """Is stepped from Python, and starts each episode with no memory of the last."""

    def __init__(self, name: str, code: Any, source: bytes | None) -> None:
        super().__init__(name, code, source)
        self.reset()
        self.wants_fresh = _arity(name, self._instance.step, "self, reports") == 2

    def reset(self) -> None:
        if inspect.isclass(self.code):
            self._instance = self._call(self.code)
        elif hasattr(self.code, "reset"):
            self._instance = self.code
        else:
            self._instance = self._call(copy.deepcopy, self.code)
        if hasattr(self._instance, "reset"):
            self._call(self._instance.reset)

    def step(self, *views: dict[str, Reports]) -> Iterable[Any]:
        """The hosts on which it alarms."""
        answer = self._call(self._instance.step, *views)
        if isinstance(answer, Mapping):
            return [host for host, score in answer.items() if self._number(score) > 0]
        if answer is None or isinstance(answer, str):
            return [answer] if answer else []
        if not isinstance(answer, Iterable):
            raise InputError(
                f"{self.name}: `step` gave {answer!r:.60}; return the hosts that alarm"
            )
        return self._call(list, answer)

    def explain(self, reports: Reports, post: Post) -> str:
        return f"{self.name} decides from all hosts and its memory"


def load(name: str, source: bytes | None = None) -> OwnStrategy:
    """Run the file of `file.py:attribute`, and adopt that attribute."""
    file, _, attribute = name.rpartition(":")
    try:
        source = Path(file).read_bytes() if source is None else source
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; give a defender as file.py:name") from None
    module = types.ModuleType(f"_netsecgame_own_{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__ = file
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    sys.path.append(str(Path(file).resolve().parent))  # As a script, it can import its neighbours.
    try:
        exec(compile(source, file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise _failure(name, error) from error
    if not hasattr(module, attribute):
        defined = (word for word in vars(module) if not word.startswith("_"))
        raise InputError(f"{file}: defines no {attribute!r}; {suggest(attribute, defined)}")
    return adopt(name, getattr(module, attribute), source)


def adopt(name: str, code: Any, source: bytes | None = None) -> OwnStrategy:
    if hasattr(code, "step"):
        return OwnObject(name, code, source)
    if callable(code) and not inspect.isclass(code):
        return OwnFunction(name, code, source)
    raise InputError(f"{name}: not a strategy; give a function, or a class with a `step` method")


def _arity(name: str, function: Callable[..., Any], example: str) -> int:
    """Whether it needs one argument or two."""
    for arity in (1, 2):
        try:
            inspect.signature(function).bind(*range(arity))
        except (TypeError, ValueError):
            continue
        return arity
    raise InputError(f"{name}: takes the wrong arguments; define it with ({example})")


def _failure(name: str, error: BaseException) -> InputError:
    file = name.rpartition(":")[0]
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
    line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
    cause = error.msg if isinstance(error, SyntaxError) else error
    place = f"{file}:{line}" if line else name
    return InputError(f"{place}: {type(error).__name__}: {cause}; correct the code there")
