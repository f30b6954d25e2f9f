"""RViz on the live map. Start it at any time, on the kit or on a laptop on its network."""

from pathlib import Path

from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    configuration = str(Path(__file__).with_name("vinescan.rviz"))
    return LaunchDescription(
        [Node(package="rviz2", executable="rviz2", arguments=["-d", configuration])]
    )
