"""A whole, indexed copy of what can be read from a cut-off bag."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, NamedTuple

from vinescan.bags.reader import BagReader
from vinescan.bags.writer import BAG_FILES, BagWriter
from vinescan.errors import VinescanError
from vinescan.outputs import new_folder


class Recovery(NamedTuple):
    messages: int
    duration_s: float
    unread_bytes: int
    problems: list[str]


def recover(
    bag: Path,
    out: Path,
    overwrite: bool = False,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Recovery:
    reader, count = BagReader(bag), 0
    span_ns: list[int] = []
    if bag.resolve() in out.resolve().parents:
        raise VinescanError(f"{out} lies inside the bag, which is left untouched. Choose another.")
    with new_folder(out, overwrite, BAG_FILES, [bag]) as folder, BagWriter(folder) as copy:
        for count, message in enumerate(reader.all_messages(), start=1):  # noqa: B007
            copy.write(message)
            span_ns = [min([message.stamp_ns, *span_ns]), max([message.stamp_ns, *span_ns])]
            on_progress(reader.read_bytes / reader.size_bytes)
        if not count:
            raise VinescanError(reader.describe_lack("readable message"))
    return Recovery(
        count, (span_ns[1] - span_ns[0]) / 1e9, reader.unread_bytes, sorted(reader.problems)
    )
