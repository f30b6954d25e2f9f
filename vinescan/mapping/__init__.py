"""Observations and fixes to windows of row. The order of arrival changes nothing."""
