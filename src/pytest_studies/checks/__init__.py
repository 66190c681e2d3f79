"""Checks for an ordinary test, which run in its process and write nothing."""
