"""Where each agent reads a project's rules. Apart from the drivers, which the hook and `init` do not load."""

from sessionwatch.core.choice import RuleFiles

RULE_FILES = {
    "claude": RuleFiles(
        ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"), follows_imports=True, private="CLAUDE.local.md"
    ),
    "codex": RuleFiles(("AGENTS.md",), override="AGENTS.override.md", max_bytes=32 * 1024),
}
