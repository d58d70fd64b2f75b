"""The parts of the report screen: its rows, the diff, and undo."""
