"""Getting one action to an agent, and proving that it arrived."""
