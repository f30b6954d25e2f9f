"""The one exception that shells show to users without a traceback."""


class VinescanError(Exception):
    """Something the user can mend; the message names the cause."""


class DeviceError(VinescanError):
    """A device failed. The kit keeps trying it."""
