"""The parser's settings. Each field is a flag."""

from typing import Literal

from pydantic import Field, field_validator

from netsecgame.detectors.options import Options


class ParserOptions(Options):
    preset: Literal["hdfs", "bgl", "spirit", "thunderbird", "syslog"] | None = Field(
        default=None, description="a known header and its masks; without one, a line is a message"
    )
    format: str | None = Field(
        default=None, description="your own header, as in '<Date> <Time> [<Level>] <Content>'"
    )
    time_format: str | None = Field(
        default=None, description="how the header writes its time, if unusual, as in '%y%m%d %H%M'"
    )
    identifier: str | None = Field(
        default=None, description="a regular expression for what names a line's sequence"
    )
    mask: tuple[str, ...] = Field(
        default=(), description="a regular expression for a value; may be repeated"
    )
    plain: bool = Field(
        default=False, description="Drain as published, with no masks but those of --mask"
    )
    similarity: float = Field(
        default=0.5, ge=0, le=1, description="the share of words that lines of one event agree on"
    )
    depth: int = Field(
        default=4, ge=3, le=20, description="of Drain's tree; depth - 3 first words must agree"
    )

    @field_validator("preset", mode="before")
    @classmethod
    def _in_any_case(cls, name: object) -> object:
        return name.lower() if isinstance(name, str) else name

    @field_validator("mask", mode="before")
    @classmethod
    def _one_or_several(cls, masks: object) -> object:
        return (masks,) if isinstance(masks, str) else masks
