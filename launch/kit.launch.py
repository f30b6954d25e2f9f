"""The whole kit, for a night. Every node is respawned if it dies.

ros2 launch vinescan kit.launch.py kit:=my_kit.yaml
"""

from __future__ import annotations

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from vinescan.kit.graph import RESPAWN_DELAY_S, processes, start_night
from vinescan.survey.options import Options

ARGUMENTS = {
    "kit": ("", "The kit.yaml."),
    "blocks": ("", "Row lines as GeoJSON."),
    "calibration": ("", "A calibration file, for t/ha."),
    "backend": ("auto", "tensorrt, openvino or onnxruntime."),
    "sim": ("false", "true runs on simulated devices."),
    "scenario": ("", "With sim, a YAML file of what to simulate."),
}


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    kit, blocks, calibration, scenario = (
        Path(given[name]).expanduser() if given[name] else None
        for name in ("kit", "blocks", "calibration", "scenario")
    )
    night = start_night(Options(kit, blocks, calibration), given["sim"].lower() == "true", scenario)
    return [
        Node(
            package="vinescan_nodes",
            executable=executable,
            name=name,
            parameters=[
                {key: ParameterValue(text, value_type=str) for key, text in values.items()}
            ],
            output="screen",
            respawn=True,
            respawn_delay=RESPAWN_DELAY_S,
        )
        for name, executable, values in processes(night, given["backend"])
    ]
