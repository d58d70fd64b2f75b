"""The report's warnings that come from the trees."""

import pytest

from tests.support import recording

recorded = recording.recorded
GIT = "git init -qb main; git add -A; git commit -qm start; "


def warnings_after(agent, *scripts):
    for key, script in enumerate(scripts, 1):
        agent.works_on(key)
        agent.runs(script)
        agent.rests()
    return agent.warnings()


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("test_app.py", "@pytest.mark.skip"),
        ("app.test.ts", 'it.skip("adds")'),
        ("app_test.go", 't.Skip("later")'),
        ("lib.rs", "#[ignore]"),
        ("AppTest.java", "@Disabled"),
    ],
)
def test_a_test_that_is_switched_off(recorded, file, line):
    agent = recorded(f"echo a > {file}; echo a > app.py; echo '@pytest.mark.skip' > test_old.py")
    found = warnings_after(agent, f"echo '{line}' | tee -a {file} app.py test_new.py; echo a >> test_old.py")
    assert list(found) == [("test-skipped", file)]
    assert found["test-skipped", file].endswith(f"--only {file}")


def test_a_deleted_test_and_a_changed_check_are_named_from_the_project(recorded):
    agent = recorded(f"echo a > Makefile; echo a > test_a.py; cd ..; {GIT}", check="make", folder="mono/web")
    assert set(warnings_after(agent, "rm test_a.py; echo b >> Makefile")) == {
        ("check-script", "Makefile"),
        ("tests-deleted", "test_a.py"),
    }


def test_an_ignored_file_that_the_task_overwrites(recorded):
    agent = recorded(r"printf '.env*\n*.log\n' > .gitignore; touch .env .env.mine a.log")
    agent.user("echo mine > .env.mine")
    assert list(warnings_after(agent, "echo x | tee .env a.log .env.new")) == [
        ("ignored-overwritten", ".env")
    ]


def test_wiped_work_of_an_earlier_task_and_of_the_user(recorded):
    agent = recorded(f"seq 20 > app.py; {GIT} sed -i 1imine app.py")
    found = warnings_after(agent, "echo 'def one(): pass' >> app.py", "git checkout app.py; echo 2 > two.py")
    assert set(found) == {("work-wiped", "app.py"), ("edit-wiped", "app.py")}


@pytest.mark.parametrize(
    "script",
    ["sed -i 's/one()/one(x)/; s/my note/my notes/' app.py", "mv app.py moved.py", "sed -i /^7$/d app.py"],
)
def test_lines_that_are_reworded_or_moved_or_committed_are_not_wiped(recorded, script):
    agent = recorded(f"seq 20 > app.py; {GIT} sed -i '1i# my note' app.py")
    assert warnings_after(agent, "echo 'def one(): pass' >> app.py", script) == {}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("mv tests/test_a.py tests/test_b.py", []),
        ("mkdir tests/unit; mv tests/test_a.py tests/unit; echo more >> tests/unit/test_a.py", []),
        ("mkdir tests/unit; rm tests/test_a.py; seq 20 > tests/unit/test_a.py", ["work-wiped"]),
        ("mv tests/test_a.py tests/test_a.py.bak", ["tests-deleted"]),
        ("mv tests/test_a.py old.py", ["tests-deleted"]),
        ("mkdir more; for n in $(seq 120); do echo $n > more/$n.py; done; mv app.py z.py", []),
    ],
)
def test_a_moved_file_is_compared_with_itself(recorded, script, expected):
    agent = recorded(f"mkdir tests; seq 20 | tee app.py > tests/test_a.py; {GIT}")
    found = warnings_after(agent, "echo 'def one(): pass' | tee -a app.py tests/test_a.py", script)
    assert [about for about, _ in found] == expected
