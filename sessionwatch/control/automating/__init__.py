"""The cycle and autopilot."""
