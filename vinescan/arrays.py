"""Names for arrays by what they hold. NumPy's and OpenCV's stubs disagree on dtypes, hence Any."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
Integers = NDArray[Any]
Flags = NDArray[Any]
Pixels = NDArray[Any]  # uint8, rows by columns by RGB unless named otherwise
Records = NDArray[Any]  # a structured array
Points = NDArray[Any]  # complex, east + north * 1j; times 1j turns a direction to its left
