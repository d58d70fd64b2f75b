"""A simulated agent and its sample project."""
