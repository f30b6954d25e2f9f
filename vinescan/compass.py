"""Compass points as people type them."""

from __future__ import annotations

import cmath
import math
import re

POINTS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")
MIN_COSINE = 0.3  # nearer to square than this, a point names neither end of a line


def point_of(direction: complex) -> str:
    return POINTS[round(cmath.phase(direction) / (math.pi / 4)) % 8]


def direction_of(typed: str) -> complex:
    """0 if it is no compass point."""
    letters = re.sub(r"[\W_]|end|side|ern|orth|outh|ast|est", "", typed.lower())
    initials = ["".join(word[0] for word in point.split("-")) for point in POINTS]
    return cmath.rect(1, initials.index(letters) * math.pi / 4) if letters in initials else 0


def sign_along(typed: str, direction: complex) -> int:
    """+1 if the point lies that way, -1 if the other way, and 0 if it does not say."""
    cosine = (direction_of(typed) * (direction / abs(direction)).conjugate()).real
    return (cosine >= MIN_COSINE) - (cosine <= -MIN_COSINE)
