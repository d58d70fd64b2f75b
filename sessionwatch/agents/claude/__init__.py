"""Claude Code. Start with `driver.py`; `follower.py` reads it, and `connection.py` sets it up."""
