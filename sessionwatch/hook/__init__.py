"""Claude Code's hook."""
