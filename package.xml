<?xml version="1.0"?>
<package format="3">
  <name>vinescan</name>
  <version>0.1.0</version>
  <description>The Vinescan core, its models, launch files and example settings</description>
  <maintainer email="maintainers@vinescan.example">Vinescan developers</maintainer>
  <license>Apache-2.0</license>
  <license>Model weights: the terms of their training data; see models/*.md</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
