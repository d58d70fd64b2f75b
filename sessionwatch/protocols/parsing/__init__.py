"""Text to tasks, whichever workflow wrote it."""
