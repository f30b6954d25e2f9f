cmake_minimum_required(VERSION 3.12)
project(vinescan NONE)

find_package(ament_cmake_core REQUIRED)
find_package(ament_cmake_python REQUIRED)

ament_python_install_package(vinescan)
install(DIRECTORY launch calibration DESTINATION share/vinescan PATTERN __pycache__ EXCLUDE)
install(DIRECTORY vinescan/models DESTINATION share/vinescan PATTERN "*.pt" EXCLUDE)

ament_package()
