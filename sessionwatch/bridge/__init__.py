"""What runs inside the agent's status line. Starts fast: it imports json, os and little else."""
