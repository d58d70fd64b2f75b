"""Everything that acts on an agent: sending, the cycle and autopilot, and who may do so."""
