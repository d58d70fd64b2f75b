"""One process at a time, the owner, sends to an agent. Any other posts its requests to the owner's inbox."""
