"""The workflows that keep a list of tasks: where each keeps it, how it is read, and which list wins."""
