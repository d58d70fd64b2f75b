"""Frozen values and pure rules. No files, no processes, no clock."""
