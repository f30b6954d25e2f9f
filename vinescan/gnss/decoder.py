"""Bytes of either protocol, from a stream or a log file."""

from __future__ import annotations

from pathlib import Path

from vinescan.errors import VinescanError
from vinescan.gnss.fix import Fix
from vinescan.gnss.nmea_decoder import NmeaDecoder
from vinescan.gnss.sbp_decoder import SbpDecoder

PROBE_BYTES = 64
READ_BYTES = 2**16


class Decoder:
    """Follows whichever protocol gives a fix first, however the bytes are chunked."""

    def __init__(self) -> None:
        self.sbp, self.nmea = SbpDecoder(), NmeaDecoder()
        self._candidates: list[SbpDecoder | NmeaDecoder] = [self.sbp, self.nmea]
        self._unprobed = b""

    def feed(self, data: bytes, arrival_ns: int = 0) -> list[Fix]:
        data, start = self._unprobed + data, 0
        # Steps of a fixed size, so that the winner does not depend on the caller's chunks.
        while len(self._candidates) > 1 and start + PROBE_BYTES <= len(data):
            probe = data[start : start + PROBE_BYTES]
            start += PROBE_BYTES
            for decoder in self._candidates:
                if fixes := decoder.feed(probe, arrival_ns):
                    self._candidates, self._unprobed = [decoder], b""
                    return fixes + decoder.feed(data[start:], arrival_ns)
        if len(self._candidates) == 1:
            return self._candidates[0].feed(data, arrival_ns)
        self._unprobed = data[start:]
        return []

    def flush(self) -> list[Fix]:
        rest, self._unprobed = self._unprobed, b""
        for decoder in self._candidates:
            if fixes := decoder.feed(rest) + decoder.flush():
                return fixes
        return []


def read_log(path: Path) -> list[Fix]:
    """Every epoch with a position. Those before the log's first date take theirs from it."""
    decoder, fixes = Decoder(), []
    try:
        with path.open("rb") as file:
            while data := file.read(READ_BYTES):
                fixes += decoder.feed(data)
    except OSError as error:
        raise VinescanError(f"Cannot read {path}: {error.strerror}.") from error
    fixes += decoder.flush()
    if not fixes:
        raise VinescanError(
            f"{path} holds no position fix. Either the receiver never had one, or the file has no "
            "SBP position messages and no NMEA GGA or RMC sentences with checksums."
        )
    first_utc_ns = next((fix.utc_ns for fix in fixes if fix.utc_ns is not None), None)
    if first_utc_ns is None:
        return fixes
    return [fix.dated_near(first_utc_ns) if fix.day is None else fix for fix in fixes]
