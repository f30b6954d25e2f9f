PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check --no-compile
LOCK = uv pip compile --quiet --no-header --no-annotate pyproject.toml
SLOW_TESTS = tests/training tests/test_kit_python.py tests/gpu
# Packages are installed uncompiled, so with this every command would compile them afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-rest environments lint lock

demo: .venv-demo/installed
	.venv-demo/bin/vinescan demo

# Two halves side by side, and then alone the ROS tests, which run in real time.
test: .venv/installed
	$(MAKE) --jobs 2 lint environments
	OMP_NUM_THREADS=1 $(MAKE) --jobs 2 test-slow test-rest
	.venv/bin/pytest tests/ros

test-slow:
	.venv/bin/pytest $(SLOW_TESTS)

test-rest:
	.venv/bin/pytest $(addprefix --ignore=,$(SLOW_TESTS) tests/ros)

environments: .venv/installed
	.venv/bin/python tests/support/environments.py

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# Needs uv. Run it after changing pyproject.toml or requirements/*.in.
lock:
	$(LOCK) requirements/dev.in --extra train --extra office --extra cluster --extra kit --universal --python-version 3.10 -o requirements/dev.txt
	$(LOCK) requirements/kit.in --extra onnxruntime --extra kit --python-version 3.8.18 -o requirements/kit.txt
	$(LOCK) requirements/ros.in --universal --python-version 3.10 -o requirements/ros.txt

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python $(PIP) --editable .
	touch $@

.venv/installed: pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) --no-deps --requirement requirements/dev.txt
	.venv/bin/python $(PIP) --no-deps --editable .
	touch $@
