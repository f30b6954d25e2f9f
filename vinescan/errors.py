"""The one exception that shells show to users without a traceback."""

import contextlib
from typing import Iterator


class VinescanError(Exception):
    """Something the user can mend; the message names the cause."""


class DeviceError(VinescanError):
    """A device failed. The kit keeps trying it."""


@contextlib.contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise VinescanError(
            f"This needs {error.name}. In the repository, run: pip install '.[{extra}]'"
        ) from error
