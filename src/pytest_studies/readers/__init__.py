"""Readers of users' files: tables, and YAML."""
