"""ROS 2 messages and rosbag2 MCAP files, without ROS."""
