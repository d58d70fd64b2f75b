"""Makes snapshots of an agent and its project, and says what they mean. It only reads.

It may import `reports`, `journal`, `agents`, `tasks` and what lies below them. Start with `monitor.py`,
then `advice.py`.
"""
