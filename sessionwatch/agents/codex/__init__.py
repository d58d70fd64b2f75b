"""Codex CLI, which needs no set-up. Start with `driver.py`; `follower.py` reads its logs and its pane."""
