from setuptools import setup

NODES = (
    "camera",
    "gnss",
    "leaf",
    "lights",
    "mapper",
    "monitor",
    "perception",
    "player",
    "recorder",
    "simulator",
)

setup(
    name="vinescan_nodes",
    version="0.1.0",
    packages=["vinescan_nodes"],
    package_data={"vinescan_nodes": ["fastdds.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vinescan_nodes"]),
        ("share/vinescan_nodes", ["package.xml"]),
    ],
    entry_points={"console_scripts": [f"{node} = vinescan_nodes.{node}:main" for node in NODES]},
)
