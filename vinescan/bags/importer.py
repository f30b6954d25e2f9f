"""Folders of images and a GNSS log to a bag."""

from __future__ import annotations

import heapq
import logging
import re
from decimal import Decimal
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from vinescan.bags import encode
from vinescan.bags.cdr import Message
from vinescan.bags.writer import BAG_FILES, BagWriter
from vinescan.errors import VinescanError
from vinescan.gnss.decoder import read_log
from vinescan.gnss.fix import Fix, iso_utc
from vinescan.optics import Intrinsics
from vinescan.outputs import new_folder
from vinescan.perception.image_files import images_in
from vinescan.perception.images import UnreadableImageError, read_photo
from vinescan.perception.perceiver import Frame
from vinescan.settings import Settings

logger = logging.getLogger(__name__)


PLAUSIBLE_EPOCH_S = (946_684_800, 2**31)  # from 2000 until ROS stamps overflow
EPOCH_IN_NAME = re.compile(r"(?<!\d)(\d{10}\.\d+|\d+)\D*$")


class ImageFile(NamedTuple):
    stamp_ns: int
    side: str
    path: Path


def import_bag(
    folders: dict[str, Path],
    gnss_log: Path,
    out: Path,
    settings: Settings,
    overwrite: bool = False,
    on_progress: Callable[[float], None] = lambda _: None,
) -> tuple[int, int]:
    """`folders` maps a camera's side to its images. Returns the numbers of frames and fixes."""
    images = sorted(image for side, folder in folders.items() for image in _list(side, folder))
    fixes = _dated(read_log(gnss_log), images[0].stamp_ns)
    first_fix_ns, last_fix_ns = fixes[0][0], fixes[-1][0]
    outside = sum(not first_fix_ns <= image.stamp_ns <= last_fix_ns for image in images)
    if outside:
        spans = (
            f"The images run from {iso_utc(images[0].stamp_ns)} to {iso_utc(images[-1].stamp_ns)}, "
            f"and the GNSS log from {iso_utc(first_fix_ns)} to {iso_utc(last_fix_ns)}."
        )
        if outside == len(images):
            raise VinescanError(f"No image was taken while the log had a fix. {spans}")
        logger.warning("%d of %d images lie outside the log. %s", outside, len(images), spans)
    fix_messages = (
        message for stamp_ns, fix in fixes for message in encode.fix_messages(fix, stamp_ns)
    )
    image_messages = _image_messages(images, settings, on_progress)
    inputs = [gnss_log, *folders.values()]
    with new_folder(out, overwrite, BAG_FILES, inputs) as folder, BagWriter(folder) as bag:
        bag.write(encode.settings_message(settings, min(first_fix_ns, images[0].stamp_ns)))
        bag.write_all(heapq.merge(fix_messages, image_messages, key=lambda item: item.stamp_ns))
    return len(images), len(fixes)


def epoch_ns_in_name(path: Path) -> int:
    """The last run of digits, in seconds, milliseconds, microseconds or nanoseconds."""
    match = EPOCH_IN_NAME.search(path.stem)
    for digits_of_second in (0, 3, 6, 9) if match else ():
        seconds = Decimal(match[1] if match else 0).scaleb(-digits_of_second)
        if PLAUSIBLE_EPOCH_S[0] <= seconds < PLAUSIBLE_EPOCH_S[1]:
            return int(seconds.scaleb(9))
    raise VinescanError(
        f"{path}: the last digits in the name must be the time since 1970 in seconds, "
        "milliseconds, microseconds or nanoseconds, as in left_1757030400123.jpg."
    )


def _list(side: str, folder: Path) -> list[ImageFile]:
    if not folder.is_dir():
        raise VinescanError(f"{folder} is not a folder.")
    images: dict[int, ImageFile] = {}
    for path in images_in(folder.iterdir()):
        stamp_ns = epoch_ns_in_name(path)
        if stamp_ns in images:
            raise VinescanError(f"{path} and {images[stamp_ns].path.name} have the same time.")
        images[stamp_ns] = ImageFile(stamp_ns, side, path)
    if not images:
        raise VinescanError(f"{folder} holds no images.")
    return list(images.values())


def _dated(fixes: list[Fix], first_image_ns: int) -> list[tuple[int, Fix]]:
    """Fixes by stamp. A log of GGA sentences has no date, so it takes the images'."""
    dated, utc_ns = {}, first_image_ns
    for fix in fixes:
        with_date = fix.dated_near(utc_ns) if fix.day is None else fix
        utc_ns = with_date.utc_ns or 0
        if PLAUSIBLE_EPOCH_S[0] <= utc_ns // 10**9 < PLAUSIBLE_EPOCH_S[1]:
            dated[utc_ns] = with_date
    if not dated:
        raise VinescanError(f"The GNSS log is dated {fixes[0].iso_time()}, which cannot be right.")
    return sorted(dated.items())


def _image_messages(
    images: list[ImageFile], settings: Settings, on_progress: Callable[[float], None]
) -> Iterator[Message]:
    for done, (stamp_ns, side, path) in enumerate(images, start=1):
        try:
            picture = read_photo(path)
        except UnreadableImageError as error:
            logger.warning("%s: %s. It will be counted as a corrupt frame.", path, error)
            jpeg = b""
        else:
            size_px, camera = (picture.width_px, picture.height_px), settings.kit.camera(side)
            optics = Intrinsics.from_field_of_view(*size_px, camera.field_of_view_deg)
            yield encode.camera_info_message(side, stamp_ns, optics)
            jpeg = picture.jpeg()
        yield encode.frame_message(Frame(side, stamp_ns, jpeg))
        on_progress(done / len(images))
