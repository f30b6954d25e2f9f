"""ROS 2 nodes. Each passes serialized messages to the core and publishes what comes back."""

import os
from pathlib import Path

from vinescan.threads import keep_libraries_to_one_thread

keep_libraries_to_one_thread()
os.environ.setdefault(
    "FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("fastdds.xml"))
)
