"""Row numbers that follow the grower's: from a first number, on a side of the block."""

from __future__ import annotations

from collections import Counter
from typing import Iterator, Mapping, Sequence

import numpy as np

from vinescan import compass
from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.mapping.lines import Line
from vinescan.settings import Block, RowLine, validate

SAME_ROW_M = 0.6  # pieces that lie nearer than this to one line


def with_numbering(blocks: Sequence[Block], **changes: Mapping[str, str]) -> list[Block]:
    """Each change maps block names to a value of that field; the name "" stands for all."""
    for key, values in changes.items():
        option = f"--{key.replace('_', '-')}"
        if values and not blocks:
            raise VinescanError(f"{option} needs --blocks.")
        if strays := set(values) - {"", *(block.name for block in blocks)}:
            raise VinescanError(f"{option} names {min(strays)}, which is none of the blocks.")
    return [
        validate(
            Block,
            {
                **block.model_dump(),
                **{
                    k: v.get(block.name, v.get(""))
                    for k, v in changes.items()
                    if {"", block.name} & set(v)
                },
            },
            f"Block {block.name}",
        )
        for block in blocks
    ]


def counts_leftwards(block: Block, along: complex, usual: bool) -> bool:
    """Whether numbers rise to the left of rows that run this way."""
    if not block.rows_from:
        return usual
    if not (sign := compass.sign_along(block.rows_from, -1j * along)):
        sides = " or ".join(compass.point_of(turn * along) for turn in (1j, -1j))
        raise VinescanError(
            f"The rows of block {block.name} cannot be numbered from the {block.rows_from}: its "
            f"sides are {sides}."
        )
    return sign > 0


def row_names(block: Block, places: Sequence[int]) -> Iterator[str]:
    """`places` count from 0. The later pieces of a broken row are 7.2, 7.3 and so on."""
    pieces: Counter[int] = Counter()
    for place in places:
        pieces[place] += 1
        number = place + (1 if block.first_row is None else block.first_row)
        yield f"{number}.{pieces[place]}" if pieces[place] > 1 else str(number)


def renumbered(rows: Sequence[RowLine], blocks: Sequence[Block]) -> list[RowLine]:
    """Drawn rows keep their own names, unless their block sets a numbering."""
    result = list(rows)
    for block in (b for b in blocks if b.rows_from or b.first_row is not None):
        if not (own := [at for at, row in enumerate(rows) if row.block == block.name]):
            continue
        plane = LocalPlane(*rows[own[0]].longitude_latitude[0])
        lines = [Line(plane.to_metres(*np.array(rows[at].longitude_latitude).T)) for at in own]
        longest = max(lines, key=lambda line: line.end_m)
        middles = np.concatenate([line.at(np.array([line.end_m / 2])) for line in lines])
        left_m = longest.project(middles).left_m
        along = complex(longest.points[-1] - longest.points[0])
        across_m = left_m if counts_leftwards(block, along, left_m[0] <= left_m[-1]) else -left_m
        order = np.argsort(across_m, kind="stable")
        places = np.cumsum(np.diff(across_m[order], prepend=across_m.min()) > SAME_ROW_M)
        for at, name in zip(own, row_names(block, places[np.argsort(order)].tolist())):
            result[at] = rows[at].model_copy(update={"row": name})
    return result
