<?xml version="1.0"?>
<package format="3">
  <name>vinescan_nodes</name>
  <version>0.1.0</version>
  <description>Thin ROS 2 nodes around the Vinescan core</description>
  <maintainer email="maintainers@vinescan.example">Vinescan developers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vinescan</exec_depend>
  <exec_depend>vinescan_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
