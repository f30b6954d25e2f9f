"""Writing results without losing what was there."""

from __future__ import annotations

import contextlib
import csv
import math
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from vinescan.errors import VinescanError

_NUMBER = re.compile(r"[-+]\d*[.,]?\d+([eE][-+]?\d+)?")


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_name(path)
    partial.write_bytes(data)
    partial.replace(path)


def check_new_file(path: Path, overwrite: bool, inputs: Iterable[Path | None] = ()) -> None:
    if any(given and given.resolve() == path.resolve() for given in inputs):
        raise VinescanError(f"{path} is an input. Choose another --out.")
    if path.exists() and not overwrite:
        raise VinescanError(f"{path} already exists. Choose another --out, or add --overwrite.")


@contextlib.contextmanager
def new_folder(
    folder: Path, overwrite: bool, own_names: Sequence[str], inputs: Iterable[Path | None] = ()
) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` only if the work succeeds.

    `own_names` are glob patterns for what this kind of output holds, the first of them unique to
    it. A folder with anything else in it is never replaced, nor is one that holds an input.
    """
    target = folder.resolve()
    _check_replaceable(folder, overwrite, own_names, inputs)
    partial = _partial_name(target)
    try:
        partial.mkdir(parents=True)
    except OSError as error:
        raise VinescanError(f"Cannot create {folder}: {error.strerror}.") from error
    try:
        yield partial
    except BaseException:
        shutil.rmtree(partial)
        raise
    _check_replaceable(folder, overwrite, own_names, inputs)  # hours may have passed
    if target.exists():  # kept in place, since it may be someone's working directory
        for old in target.iterdir():
            shutil.rmtree(old) if old.is_dir() and not old.is_symlink() else old.unlink()
        for new in partial.iterdir():
            new.rename(target / new.name)
        partial.rmdir()
    else:
        partial.rename(target)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_name(path)
    with partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(value) for value in row] for row in rows)
    partial.replace(path)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    if (
        isinstance(value, str)
        and value.startswith(tuple("=+-@\t\r"))
        and not _NUMBER.fullmatch(value)
    ):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return value


def _check_replaceable(
    folder: Path, overwrite: bool, own_names: Sequence[str], inputs: Iterable[Path | None]
) -> None:
    if folder.exists() and not folder.is_dir():
        raise VinescanError(f"{folder} already exists and is a file. Choose another --out.")
    entries = sorted(folder.iterdir()) if folder.exists() else []
    if entries and not overwrite:
        raise VinescanError(f"{folder} already exists. Choose another --out, or add --overwrite.")
    is_ours = any(entry.match(own_names[0]) for entry in entries)
    for entry in entries:
        if not (is_ours and any(entry.match(pattern) for pattern in own_names)):
            raise VinescanError(
                f"{folder} holds {entry.name}, which this command did not write, so it will not "
                "be overwritten. Choose another --out."
            )
    for path in inputs:
        if path and folder.resolve() in (path.resolve(), *path.resolve().parents):
            raise VinescanError(f"{folder} holds the input {path}. Choose another --out.")


def remove_partials(path: Path) -> None:
    """Scratch folders left by a killed run. The caller must know that none is still going."""
    own = re.compile(re.escape(f".{path.name}.") + r"\d+-[0-9a-f]{6}\.partial")
    for entry in path.parent.iterdir():
        if own.fullmatch(entry.name) and entry.is_dir():
            shutil.rmtree(entry)


def _partial_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}-{uuid.uuid4().hex[:6]}.partial")
