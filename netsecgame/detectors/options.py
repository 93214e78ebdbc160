"""The settings that all detectors share. Each field is a flag."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from netsecgame.errors import InputError


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    FOR_LABELS: ClassVar[tuple[str, ...]] = ("label",)  # fields that `predict` does not have

    @property
    def side_files(self) -> list[Path]:
        """The files to read that flags name."""
        return [value for _, value in self if isinstance(value, Path)]


class Fitting(Options):
    SUFFIX: ClassVar[str] = ".csv"  # of the demo's files
    FOR_DEMO: ClassVar[tuple[tuple[str, str], ...]] = ()  # the flags that those need

    method: str
    holdout: float = Field(
        default=0, ge=0, lt=1, description="the share to keep from fitting, and score"
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="one seed gives one model")

    @model_validator(mode="after")
    def _flags_suit_the_method(self) -> Self:
        """A flag whose help begins with a method's name, as in `knn:`, is for that one alone."""
        for name in sorted(self.model_fields_set):
            method, marked, _ = (type(self).model_fields[name].description or "").partition(": ")
            if marked and method != self.method:
                raise InputError(f"--{name} is for --method {method}; add that, or leave it out")
        return self
