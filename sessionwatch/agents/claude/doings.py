"""What a Claude Code transcript shows to be under way."""

import re
from typing import Any

from sessionwatch.agents.digest import shown
from sessionwatch.bridge.store import string
from sessionwatch.core.activity import Job


class Doings:
    LANDMARKS = (b'"backgroundTaskId"', b'"async_launched"', b"<task-id>")

    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}

    def interpret(self, line: dict[str, Any], at: float) -> None:
        match line:
            case {"toolUseResult": {"backgroundTaskId": str(job)}}:
                self.jobs[job] = Job(False, "", at)
            case {"toolUseResult": {"status": "async_launched", "agentId": str(job)} as result}:
                self.jobs[job] = Job(True, shown(string(result.get("description"))), at)
            case {"type": "queue-operation", "content": str(text)} if text.startswith("<task-notification>"):
                for job in re.findall("<task-id>([^<]*)", text):
                    self.jobs.pop(job, None)
