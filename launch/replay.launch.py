"""Play a bag through perception and the mapper, and record the results.

ros2 launch vinescan replay.launch.py bag:=my_bag
"""

from __future__ import annotations

import time

from launch.actions import DeclareLaunchArgument, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

ARGUMENTS = {
    "bag": (None, "The bag to play."),
    "out": (time.strftime("vinescan_%Y-%m-%d_%H-%M-%S"), "The bag of results to create."),
    "row_spacing": ("", "Metres from row to row, unless the bag has it."),
    "blocks": ("", "Row lines as GeoJSON."),
    "kit": ("", "A kit.yaml."),
    "calibration": ("", "A calibration file, for t/ha."),
    "models": ("", "Your own models: ONNX files or folders, with colons between."),
    "rate": ("1", "Playing speed; 1 is real time."),
    "backend": ("auto", "tensorrt, openvino or onnxruntime."),
}


def generate_launch_description() -> LaunchDescription:
    played = ("bag", "row_spacing", "blocks", "kit", "calibration", "rate")
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, description) in ARGUMENTS.items()
            ),
            _node("perception", "backend", "models"),
            _node("mapper", "backend"),
            _node("recorder", "out", images=False),
            _node("player", *played, wait_for="perception mapper recorder"),
        ]
    )


def _node(name: str, *arguments: str, **fixed: object) -> Node:
    passed = {key: ParameterValue(LaunchConfiguration(key), value_type=str) for key in arguments}
    return Node(
        package="vinescan_nodes",
        executable=name,
        parameters=[{**passed, **fixed}] if passed else [],
        output="screen",
        on_exit=Shutdown(),  # the player ends the run when it is done, and any node if it fails
    )
