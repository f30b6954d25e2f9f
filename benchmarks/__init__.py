"""Measurements of speed and accuracy. Run each with python -m from the repository root."""
