"""The limit on what a zip file, such as a KMZ or a workbook, may hold."""

from __future__ import annotations

import zipfile
from pathlib import Path

from vinescan.errors import VinescanError

MAX_UNPACKED_BYTES = 500_000_000
MAX_MEMBERS = 10_000


def checked_members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile as error:
        raise VinescanError(f"Cannot read {path}: it is not a whole {path.suffix} file.") from error
    if len(members) > MAX_MEMBERS or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
        raise VinescanError(
            f"{path} is over the limit of {MAX_UNPACKED_BYTES // 10**6} MB unpacked, or of "
            f"{MAX_MEMBERS} files."
        )
    return [member.filename for member in members]
