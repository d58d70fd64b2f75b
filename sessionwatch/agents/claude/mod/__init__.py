"""The mod: a plugin inside Claude Code that takes our orders, and the channel that gives them."""
