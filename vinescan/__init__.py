"""Vineyard yield and cluster closure from a tractor's cameras."""

__version__ = "0.1.0"
