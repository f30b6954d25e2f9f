# One recipe for all three images; compose.yaml chooses the base and the extras.
ARG BASE=ros:jazzy-ros-base
FROM ${BASE}
ARG EXTRAS=kit
# Empty on a Jetson, whose ROS is built from source and must not be mixed with Debian packages.
ARG ROS_PACKAGES=""
SHELL ["/bin/bash", "-c"]

# An old base image's key for the ROS repository may have expired, which fails only that source.
RUN { apt-get update || true; } \
    && apt-get install -y --no-install-recommends libusb-1.0-0 python3-dev python3-pip ${ROS_PACKAGES} \
    && rm -rf /var/lib/apt/lists/*

COPY . /opt/vinescan/source
WORKDIR /opt/vinescan/source

# The base's cv_bridge and TensorRT bindings were built against NumPy 1.
RUN unset PIP_INDEX_URL PIP_EXTRA_INDEX_URL \
    && export PIP_BREAK_SYSTEM_PACKAGES=1 PATH="/usr/local/cuda/bin:${PATH}" \
    && python3 -m pip install --no-cache-dir --ignore-installed ".[${EXTRAS}]" "numpy<2" \
    && if [[ ${EXTRAS} == *gpu* ]]; then \
        python3 -c "import importlib.util as u; assert u.find_spec('tensorrt'), 'no TensorRT in the base'"; \
    fi

RUN /ros_entrypoint.sh colcon --log-base /tmp/log build --build-base /tmp/build \
        --install-base /opt/vinescan/install --cmake-args -DBUILD_TESTING=OFF \
    && rm -rf /tmp/build /tmp/log

WORKDIR /root
ENTRYPOINT ["/ros_entrypoint.sh", "/opt/vinescan/source/docker/entrypoint.sh"]
CMD ["ros2", "launch", "vinescan", "kit.launch.py", "kit:=/etc/vinescan/kit.yaml"]
