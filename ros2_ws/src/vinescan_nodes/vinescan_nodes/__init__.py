"""ROS 2 nodes. Each passes serialized messages to the core and publishes what comes back."""

import os
from pathlib import Path

# Our arrays are small, and idle BLAS threads would spin on the cores that inference needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault(
    "FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("fastdds.xml"))
)
