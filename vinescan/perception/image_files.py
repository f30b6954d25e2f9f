"""Which files are images, and what to call the files that are made from them."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Iterable

# HEIC cannot be read, but must be refused aloud rather than passed over.
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic")


def is_visible(path: Path) -> bool:
    """Not one of the files that desktops and archivers leave about."""
    return not path.name.startswith(".") and "__MACOSX" not in path.parts


def images_in(paths: Iterable[Path]) -> list[Path]:
    return sorted(p for p in paths if p.suffix.lower() in IMAGE_SUFFIXES and is_visible(p))


def output_names(images: Iterable[Path], kind: str, suffix: str) -> dict[Path, str]:
    """STEM.KIND, numbered where stems repeat, as two cameras' may."""
    uses: Counter[str] = Counter()
    names = {}
    for image in dict.fromkeys(images):
        uses[image.stem.lower()] += 1
        use = uses[image.stem.lower()]
        names[image] = f"{image.stem}.{kind}{f'.{use}' if use > 1 else ''}{suffix}"
    return names
