"""The advice file, and which of its rules fit a diagnosis."""

from pathlib import Path
from typing import Any, List, Literal, Optional, Tuple

from pydantic import Field, field_validator

from vinescan.leaf import DISEASES, GRADES, NO_LEAF, UNFAMILIAR, UNKNOWN, UNSURE
from vinescan.settings import Strict, read_yaml

ADVICE_FILE = Path(__file__).with_name("advice.yaml")
CHOICES = {
    "disease": (*DISEASES, UNKNOWN),
    "grade": GRADES,
    "canopy": ("open", "medium", "dense"),
    "reason": (NO_LEAF, UNFAMILIAR, UNSURE),
}


class Rule(Strict):
    say: str
    disease: Tuple[str, ...] = ()
    grade: Tuple[str, ...] = ()
    canopy: Tuple[str, ...] = ()
    reason: Tuple[str, ...] = ()

    @field_validator(*CHOICES, mode="before")
    @classmethod
    def _one_or_several(cls, typed: Any, info: Any) -> List[str]:
        words = typed if isinstance(typed, list) else str(typed).split(",")
        names = ["_".join(str(word).lower().split()) for word in words]
        if strays := set(names) - set(CHOICES[info.field_name]):
            raise ValueError(f"{min(strays)!r} is not one of {', '.join(CHOICES[info.field_name])}")
        return names


class Advice(Strict):
    format: Literal[1] = 1
    open_below_pct: float = Field(40, ge=0, le=100)
    dense_above_pct: float = Field(70, ge=0, le=100)
    rules: Tuple[Rule, ...]

    def for_leaf(
        self, disease: str, grade: Optional[str], reason: str, canopy_pct: float
    ) -> List[str]:
        density = (canopy_pct >= self.open_below_pct) + (canopy_pct > self.dense_above_pct)
        facts = dict(zip(CHOICES, (disease, grade, CHOICES["canopy"][density], reason)))
        return [
            rule.say
            for rule in self.rules
            if all(fact in (getattr(rule, key) or [fact]) for key, fact in facts.items())
        ]


def read_advice(path: Optional[Path] = None) -> Advice:
    return read_yaml(Advice, path or ADVICE_FILE)
