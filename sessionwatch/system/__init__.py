"""One thin module per outside thing."""
