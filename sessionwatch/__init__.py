"""A monitor for the tmux pane beside a coding agent."""

__version__ = "0.1.0"
