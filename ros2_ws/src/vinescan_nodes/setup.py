from setuptools import setup

NODES = ("mapper", "perception", "player", "recorder")

setup(
    name="vinescan_nodes",
    version="0.1.0",
    packages=["vinescan_nodes"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vinescan_nodes"]),
        ("share/vinescan_nodes", ["package.xml"]),
    ],
    entry_points={"console_scripts": [f"{node} = vinescan_nodes.{node}:main" for node in NODES]},
)
