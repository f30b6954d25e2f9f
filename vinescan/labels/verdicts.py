"""The frame filter's classes, as people name their folders and tags."""

from __future__ import annotations

from vinescan.errors import VinescanError
from vinescan.labels.example import Example
from vinescan.perception.observation import KEEP, VERDICTS

TOSS = "toss"


def verdicts_meant(example: Example) -> tuple[str, ...]:
    """A plain toss stands for any of the reasons."""
    name = example.class_name or KEEP
    if name == TOSS:
        return VERDICTS[1:]
    if name not in VERDICTS:
        raise VinescanError(
            f"{example.image} has the class '{name}'. The frame filter's classes are "
            f"{', '.join(VERDICTS)} and {TOSS}."
        )
    return (name,)
