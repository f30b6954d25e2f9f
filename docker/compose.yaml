# Name one service, as in: docker compose -f docker/compose.yaml up jetpack5
name: vinescan

x-shared: &shared
  network_mode: host
  ipc: host
  stop_signal: SIGINT
  stop_grace_period: 15s
  logging:
    options: {max-size: 10m, max-file: "3"}
  environment:
    # 1 keeps the kit's topics off every network; set 0 to view from a laptop.
    ROS_LOCALHOST_ONLY: ${VINESCAN_LOCALHOST_ONLY:-1}
    DISPLAY: ${DISPLAY:-}

x-jetson: &jetson
  <<: *shared
  runtime: nvidia
  privileged: true  # USB devices come and go, and Jetson.GPIO reads the device tree
  volumes:
    - /dev:/dev
    - /etc/vinescan:/etc/vinescan:ro
    - ${VINESCAN_NIGHTS:-/var/lib/vinescan}:/root/vinescan
    - engines:/root/.cache/vinescan

services:
  jetpack5:
    <<: *jetson
    profiles: [jetpack5]
    image: vinescan:jetpack5
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {BASE: "dustynv/ros:humble-ros-base-l4t-r35.4.1", EXTRAS: "kit,gpu"}

  jetpack6:
    <<: *jetson
    profiles: [jetpack6]
    image: vinescan:jetpack6
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {BASE: "dustynv/ros:jazzy-ros-base-r36.4.0-cu128-24.04", EXTRAS: "kit,gpu"}

  desktop:
    <<: *shared
    profiles: [desktop]
    image: vinescan:desktop
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {BASE: "ros:jazzy-ros-base", ROS_PACKAGES: "ros-jazzy-cv-bridge ros-jazzy-rviz2"}
    command: [ros2, launch, vinescan, view.launch.py]
    volumes:
      - /tmp/.X11-unix:/tmp/.X11-unix
      - ${VINESCAN_NIGHTS:-/var/lib/vinescan}:/root/vinescan

volumes:
  engines:
