"""A bag to a survey folder, without ROS."""
