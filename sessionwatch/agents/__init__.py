"""One package per coding agent."""
