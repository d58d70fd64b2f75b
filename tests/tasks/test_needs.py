"""Only a real question is "Needs you", in every kind of file."""

import pytest

FORMS = {
    "SESSION_PROGRESS.md": "## Bench note\n- **Needs you:** {}\n## Plan\n- [ ] a",
    "session/1/session_state.md": "## Plan\n- [ ] a\n## Blockers\n- {}",
    "docs/project-status.md": "# Shed\nLast session: today\nNeeds you: {}\n\n- ⏳ M1 a",
    "PLAN.md": "- [ ] a\n## 需要你\n- {}\n## 备注\n- 其他",
    "TODO.md": "- **需要你：** {}\n- [ ] a",
}
NOTHING = [
    *("nothing", "Nothing right now", "None — carrying on", "_None._", "N/A", "(none yet)", "—"),
    *("Nothing needed from you at the moment.", "No open questions", "Not right now", "None - all clear"),
    *(
        "无",
        "暂无，继续推进",
        "目前没有",
        "暂时不需要",
        "目前没有需要你决定的事项",
        "無。",
        "RESOLVED: the key came",
    ),
]
NEEDS = [
    *("None of the keys work", "Nothing builds without the licence", "No access to staging"),
    *("None, but may I drop the table?", "No-op or error for empty input", "Is the migration done"),
    *("无法连接数据库", "没有测试账号", "暂无，但请确认域名"),
]


def asked(project, file, text):
    project.write(file, FORMS[file].format(text))
    return project.read().documents[0].needs_you


@pytest.mark.parametrize("file", FORMS)
def test_what_is_asked(project, file):
    assert {text: asked(project, file, text) for text in NOTHING} == dict.fromkeys(NOTHING)
    assert [asked(project, file, text) for text in NEEDS] == NEEDS


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("Needs you: felt\nor tiles?\n\nOther prose", "felt or tiles?"),
        ("**Needs you:**\n\n- Felt?\n- [x] Colour?\n- ~~Size?~~\n- Door?", "Felt?; Door?"),
        ("Write `Needs you: a question` when stuck.\n`Needs you:` is read.\n```\nNeeds you: x\n```", None),
        ("- [ ] Show that it needs you: a badge", None),
    ],
)
def test_where_a_question_stands(project, text, question):
    project.write("PLAN.md", text)
    assert project.read().plan.needs_you == question
