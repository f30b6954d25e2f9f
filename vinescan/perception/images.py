"""Upright images, decoded no larger than each network needs."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from vinescan.arrays import Pixels
from vinescan.errors import VinescanError

MAX_IMAGE_PIXELS = 80_000_000
JPEG_QUALITY = 90
CLOCKWISE_TURNS = {1: 0, 6: 1, 3: 2, 8: 3}  # by EXIF orientation; the others are mirrored


class UnreadableImageError(VinescanError):
    """The bytes are not a whole image."""


class Picture(Protocol):
    width_px: int
    height_px: int

    def rgb(self, min_width_px: int | None = None) -> Pixels:
        """Pixels at full size, or at any size down to the given width if that is quicker."""

    def jpeg(self) -> bytes: ...


def _check_size(width_px: int, height_px: int) -> None:
    if width_px * height_px > MAX_IMAGE_PIXELS:
        raise UnreadableImageError(
            f"{width_px}x{height_px} is over the limit of {MAX_IMAGE_PIXELS // 10**6} Mpx"
        )


class JpegPicture:
    """A camera frame. Decoding is strict, because a half-grey frame would read as little fruit."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._full_rgb: Pixels | None = None
        try:
            self.height_px, self.width_px = simplejpeg.decode_jpeg_header(data)[:2]
        except (ValueError, IndexError, KeyError) as error:
            raise UnreadableImageError(f"corrupt JPEG ({error})") from error
        _check_size(self.width_px, self.height_px)

    def rgb(self, min_width_px: int | None = None) -> Pixels:
        """Only halving is quicker than decoding in full, and closure needs the full size too."""
        if min_width_px and 2 * min_width_px <= self.width_px:
            return self._decoded(min_width_px)
        if self._full_rgb is None:
            self._full_rgb = self._decoded(0)
        return self._full_rgb

    def _decoded(self, min_width_px: int) -> Pixels:
        try:
            pixels: Pixels = simplejpeg.decode_jpeg(
                self._data, fastupsample=True, min_width=min_width_px
            )
        except ValueError as error:
            raise UnreadableImageError(f"corrupt JPEG ({error})") from error
        return pixels

    def jpeg(self) -> bytes:
        return self._data


class DecodedPicture:
    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels
        self.height_px, self.width_px = pixels.shape[:2]

    def rgb(self, min_width_px: int | None = None) -> Pixels:  # noqa: ARG002
        return self._pixels

    def jpeg(self) -> bytes:
        return encode_jpeg(self._pixels)


class TurnedPicture:
    """A phone's JPEG, which lies as the sensor did. It is turned once it is decoded, and small."""

    def __init__(self, stored: Picture, quarter_turns: int) -> None:
        self._stored, self._quarter_turns = stored, quarter_turns
        size_px = stored.width_px, stored.height_px
        self.width_px, self.height_px = size_px[::-1] if quarter_turns % 2 else size_px

    def rgb(self, min_width_px: int | None = None) -> Pixels:
        least_px = min_width_px and -(-min_width_px * self._stored.width_px // self.width_px)
        return cv2.rotate(self._stored.rgb(least_px), self._quarter_turns - 1)

    def jpeg(self) -> bytes:
        return encode_jpeg(self.rgb())


def read_photo(path: Path) -> Picture:
    try:
        return open_photo(path.read_bytes())
    except OSError as error:
        raise UnreadableImageError(error.strerror) from error


def open_photo(data: bytes) -> Picture:
    """Any image, upright. A plain JPEG takes the same route as a camera frame."""
    if data[4:11] in (b"ftyphei", b"ftypmif"):
        raise UnreadableImageError("HEIC is not read; export the photo as JPEG")
    try:
        image = Image.open(io.BytesIO(data))
        _check_size(*image.size)
        turns = CLOCKWISE_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
        if image.format in ("JPEG", "MPO") and image.mode == "RGB" and turns is not None:
            return TurnedPicture(JpegPicture(data), turns) if turns else JpegPicture(data)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):  # Pillow would clip 16-bit grey rather than scale it
            return DecodedPicture(np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3))
        return DecodedPicture(np.asarray(image.convert("RGB")))
    except UnidentifiedImageError as error:
        raise UnreadableImageError("not an image, or a corrupt one") from error
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadableImageError(str(error)) from error


def encode_jpeg(rgb: Pixels, quality: int = JPEG_QUALITY) -> bytes:
    pixels = np.ascontiguousarray(rgb)
    return bytes(simplejpeg.encode_jpeg(pixels, quality, colorsubsampling="420"))


def resize(pixels: Pixels, width_px: int, height_px: int) -> Pixels:
    shrinking = width_px < pixels.shape[1]
    interpolation = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(pixels, (max(width_px, 1), max(height_px, 1)), interpolation=interpolation)
