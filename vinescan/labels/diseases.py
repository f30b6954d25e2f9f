"""Leaf diseases, as people name their folders."""

from __future__ import annotations

from vinescan.errors import VinescanError
from vinescan.labels.example import Example
from vinescan.leaf import DISEASES


def diseases_named(example: Example) -> list[str]:
    """PlantVillage's own folder names, such as Grape___Esca_(Black_Measles), are understood."""
    name = f"_{example.class_name}_"
    return [disease for disease in DISEASES if f"_{disease}_" in name]


def disease_of(example: Example) -> str:
    if len(named := diseases_named(example)) != 1:
        raise VinescanError(
            f"{example.image} has the class '{example.class_name}'. Leaves go in folders named "
            f"{', '.join(DISEASES)}."
        )
    return named[0]
