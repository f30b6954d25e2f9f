build:
  paths: [".", "ros2_ws/src/*"]
