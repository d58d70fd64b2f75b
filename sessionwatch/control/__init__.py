"""Everything that types into the agent."""
