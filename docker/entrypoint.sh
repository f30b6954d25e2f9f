#!/bin/bash
set -e
source /opt/vinescan/install/local_setup.bash
exec "$@"
