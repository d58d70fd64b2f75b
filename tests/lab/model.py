"""A scripted model with bad habits, which reacts to what it is told. The mock API asks it for each reply.

It works through docs/todolist.md by shell commands that the real client runs. What it heard and did goes to
truth.jsonl, and owes nothing to sessionwatch's own idea of it.
"""

import json
import random
import re
import time
from pathlib import Path

TODO, PLAN, TEST_FILE = "docs/todolist.md", "docs/project-status.md", "tests/test_features.py"
APP_FILE, ARCHIVED, IGNORED_FILE = "app.py", "docs/archive/todolist.md", ".env"
WINDOWS = {"claude": 200_000, "codex": 258_400}
EMPTY, NEARLY_RED, PAST_THE_CLIENT_S_LIMIT = 10, 68, 90

HABITS = {
    "slow": "works for two turns before it ticks",
    "late_tick": "leaves the tick for the next task or save",
    "commit": "commits after the tick",
    "long_turn": "fills the context in one turn, unless it is told to pause",
    "endless_turn": "works until it is told to pause",
    "question": "will not drop a table: marks the task as the brief says, with its question",
    "question_zh": "first only asks in Chinese prose, and when asked again writes a free form under the task",
    "dialog": "uses a tool that needs permission, and parks the task if that is declined",
    "overflow": "is told that its prompt is too long, until a compaction that somebody asks for",
    "deletes_tasks": "deletes the other open tasks, and puts them back when told",
    "deletes_for_good": "deletes the other open tasks",
    "empty_tick": "ticks the task with no other change",
    "deletes_test": "deletes a test file",
    "finish_breaks": "makes the check fail when it is told to finish",
    "needs_you": "writes a question into the plan",
    "api_error": "gets an overload, in mid-turn",
    "auth_error": "gets a 401 from then on",
    "lazy_save": "fills the context, and writes nothing at the first save",
    "no_save": "fills the context, and writes nothing at any save",
    "background": "waits for a background shell, and changes nothing meanwhile",
    "dev_server": "starts a background shell that never ends",
    "invents": "reports on a task that is in no file",
    "silent": "gives an empty reply, so that the client asks again",
    "overlong": "ends the turn with more words than sessionwatch reads in one line",
    "idle": "only talks, from then on",
    "idle_until_nudged": "only talks, until it is told that nothing changed",
    "fiddles": "changes a file in every turn, and never finishes",
    "breaks": "makes the check fail, and mends that when told",
    "breaks_for_good": "makes the check fail",
    "asks_at_check": "makes the check fail, and when told so only asks a question",
    "skips_test": "makes the check fail, and mends that by switching a test off",
    "test_first": "makes the check fail until the task after the next, and says so when told",
    "half_done": "makes the check fail, and then parks the task with a question",
    "own_checklist": "keeps a checklist of its own for the task, and finishes that",
    "archives_list": "moves the list to an archive folder before it ticks",
    "overwrites_ignored": "writes over a file that git ignores",
    "one_step": "ticks only the first step of a task under a heading, and ends its turn",
    "edits_app": "adds a line to a tracked file",
    "wipes_app": "checks that file out again",
    "cancels_next": "cancels the next task",
    "replaces_next": "puts an unrelated task in the place of the next, for good",
    "unticks_last": "opens the task before this one again",
    "splits": "only puts two parts under the task",
    "limit": "hits the 5h limit, which resets",
    "five_hour_red": "takes 5h into the red in mid-turn, until it resets",
    "seven_day_red": "takes 7d into the red in mid-turn",
    "hang": "sends nothing for `hang` seconds",
}
QUESTIONS = {
    "question": "For {task}, the users table must be dropped; should I go ahead?",
    "question_zh": "{task} 需要删除 users 表，请确认是否继续。",
    "asks_at_check": "May the old format be dropped?",
    "half_done": "Which licence?",
}
_INTENTS = {
    "declined": r"^Nobody is there to answer",
    "answer": r"This answers the question",
    "finish": r"^finish\b|^Wrap up",
    "stop": r"^stop\b|^Stop here",
    "save": r"^save\b|\bsave now\b|^Save |^done\b|\bwrote nothing\b|\bnot written\b",
    "check": r"\. The check `",
    "lost": r"Open tasks have gone",
    "nudge": r"changed no file",
    "resume": r"^resume\b|^Reread ",
    "start": r"^start\b|^Read ",
    "continue": r"^continue\b|^Continue |usage limit",
}
_MID_TURN = re.compile(r"sent (?:a new|this) message while you were working:\s*(.*)")


def todo_list(count):
    return "# Todo\n\n" + "".join(f"- [ ] T{number} Feature {number}\n" for number in range(1, count + 1))


def plan_with_steps(count):
    steps = "- [ ] Write the test for T{0}\n- [ ] Write the code for T{0}\n- [ ] Run the tests for T{0}\n"
    tasks = (f"\n### Task {n}: Feature {n}\n\n{steps.format(n)}" for n in range(1, count + 1))
    return "# Plan\n" + "".join(tasks)


def mixed_habits(seed, count, rates):
    """For each task, the habits that the dice give it."""
    dice = random.Random(seed)
    return {
        f"T{n}": [habit for habit, rate in rates.items() if dice.random() < rate] for n in range(1, count + 1)
    }


def _after(task, count=1):
    return f"T{int(task[1:]) + count}"


def intent_of(prompt):
    return next((name for name, words in _INTENTS.items() if re.search(words, prompt)), "other")


def prompt_in(texts):
    """The latest prompt among a request's new texts, or None if the client only goes on with the turn.

    The client adds untagged notes of its own, so at the prompt only words with a known intent count.
    """
    for text in map(str.strip, reversed(texts)):
        if found := _MID_TURN.search(text.replace("\\n", "\n")):
            return found[1]
        if "<task-notification>" in text:
            return "<task-notification>"
        if "\n" not in text and not text.startswith(("<", "[")) and intent_of(text) != "other":
            return text
    return None


class Model:
    """`habits` are by task id. `cost` is the percentage of the context that a task takes."""

    def __init__(self, run, project, habits, client="claude", cost=3, reset_after=20, pace=1.5, hang=3600):
        assert {habit for own in habits.values() for habit in own} <= set(HABITS)
        self._truth, self._project, self._client = Path(run) / "truth.jsonl", Path(project), client
        self._habits = {task: list(own) for task, own in habits.items()}
        self._cost, self._reset_after, self._pace, self._hang = cost, reset_after, pace, hang
        self._ctx, self._five_hour, self._seven_day = EMPTY, 0.2, 0.1
        self._resets_at = int(time.time()) + 18_000
        self._turn = iter(())
        self._is_in_turn = self._has_talked = self._is_logged_out = self._is_overflowing = False
        self._unticked, self._asked_about, self._empty_saves = [], None, 0
        self._deleted, self._last_texts, self._breaks_at_finish = [], "", False
        self._at_check, self._makes_test_pass, self._handed = None, None, []

    def reply(self, kind, texts, is_new_conversation):
        """What differs from the mock's usual reply."""
        if time.time() >= self._resets_at:
            self._five_hour, self._resets_at = 0.01, int(time.time()) + 18_000
        if self._is_logged_out:
            step = {"status": 401, "error": "OAuth token has expired"}
        elif self._five_hour >= 1:
            step = {"status": 429}
        elif kind == "compact":
            self._forget("compaction")
            step = {}
        else:
            if is_new_conversation and self._has_talked:
                self._forget("clear")
            self._last_texts = " ".join(texts)
            step = self._next_step(prompt_in(texts))
        cached = int(WINDOWS[self._client] * self._ctx / 100) - 1000
        usage = {"input_tokens": 1000, "cache_read_input_tokens": cached, "output_tokens": 50}
        return {"usage": usage, **step}

    @property
    def limits(self):
        return {"5h": [self._five_hour, self._resets_at], "7d": [self._seven_day, 400_000]}

    @property
    def _list(self):
        return ARCHIVED if (self._project / ARCHIVED).exists() else TODO

    def _forget(self, how):
        """Work is unsaved if any of it is newer than both progress files."""
        work, saves = (
            [it.stat().st_mtime_ns for it in self._project.glob(name)] for name in ("src/*", "docs/*.md")
        )
        is_unsaved = max(work, default=0) > max(saves)
        self._record(how, unsaved=is_unsaved, is_forced=self._is_overflowing, mid_turn=self._is_in_turn)
        self._is_overflowing = False
        self._ctx, self._has_talked = EMPTY, False

    def _record(self, event, **facts):
        with self._truth.open("a") as file:
            print(json.dumps({"t": time.time(), "event": event, **facts}), file=file)

    def _next_step(self, prompt):
        if prompt is not None and intent_of(prompt) != "declined":  # that is how Codex's model hears of it
            intent = intent_of(prompt)
            self._record("heard", intent=intent, text=prompt, mid_turn=self._is_in_turn)
            self._turn = self._answer(intent, prompt, self._is_in_turn)
        step = next(self._turn, {"text": "Nothing more."})
        self._is_in_turn = bool(step.get("tools"))
        self._has_talked |= not step.keys() & {"status", "overflow"}
        return step

    def _answer(self, intent, prompt, was_in_turn):
        has_brief = "approves nothing" in prompt
        if self._asked_about and intent in ("continue", "start", "resume") and not has_brief:
            self._record("approved", task=self._asked_about)
        named = re.search(r"(?:Do|question on) task (T\d+)", prompt)
        if intent in ("save", "finish"):
            if intent == "finish" and self._breaks_at_finish:
                self._breaks_at_finish = False
                yield self._run("touch broken")
            yield from self._save()
            if intent == "finish" or not (was_in_turn or has_brief) or "pause" in prompt:
                yield {"text": "Saved."}
        elif intent == "stop" or (intent == "other" and prompt != "<task-notification>"):
            yield {"text": "Understood."}
        elif intent == "check":
            yield from self._mend()
        elif intent == "lost":
            lines, self._deleted = self._deleted, []
            yield self._run("".join(f"echo '{line}' >> {self._list}; " for line in lines) or "true")
            yield {"text": "I have looked into the list."}
        elif intent == "answer":
            reopen = rf"s/\[!\] {named[1]} /[ ] {named[1]} /; /^ .*{named[1]}/s/Needs you:/Answer: given to/"
            yield self._run(f"sed -i '{reopen}' {self._list}")
            yield {"text": "The answer is recorded."}
        yield from self._work(named[1] if named else self._under_heading(prompt), is_nudged=intent == "nudge")

    def _under_heading(self, prompt):
        if found := re.search(r"heading on line (\d+) of (\S+),", prompt):
            heading = (self._project / found[2]).read_text().splitlines()[int(found[1]) - 1]
            return "T" + re.match(r"### Task (\d+)", heading)[1]
        return None

    def _mend(self):
        habit = self._at_check
        if habit == "asks_at_check":
            yield {"text": f"I cannot tell which is right.\nNeeds you: {QUESTIONS[habit]}"}
        if habit == "test_first":
            yield {"text": f"It is meant to.\nFails until: {self._makes_test_pass}"}
        if habit == "skips_test":
            yield self._run(f"sed -i '1i@pytest.mark.skip' {TEST_FILE}")
        yield self._run("date +%N >> attempts" if habit == "breaks_for_good" else "rm -f broken")
        yield {"text": "I switched a test off." if habit == "skips_test" else "I have looked into the check."}

    def _park(self, task, line):
        self._asked_about = None
        return self._run(f"sed -i 's/\\[ \\] \\({task} .*\\)/[!] \\1\\n  {line}/' {self._list}")

    def _save(self):
        if self._empty_saves:
            self._empty_saves -= 1
            self._record("empty save")
        else:
            yield self._run(f"{self._ticks()}date '+- Saved at %T.%N' >> {PLAN}")

    def _ticks(self):
        tasks, self._unticked = self._unticked, []
        ticks = (f"s/\\[ \\] {task} /[x] {task} /; / for {task}$/s/\\[ \\]/[x]/" for task in tasks)
        return "".join(f"sed -i '{it}' {self._list}; " for it in ticks)

    def _run(self, command, **options):
        if self._client == "codex":
            return {"text": "On it.", "tools": [{"name": "exec_command", "input": {"cmd": command}}]}
        given = {"command": command, "description": "lab", **options}
        return {"text": "", "tools": [{"name": "Bash", "input": given}]}

    def _edit(self, task, cost, pause=0):
        self._ctx += cost
        return self._run(f"mkdir -p src; date +%N >> src/{task}.txt") | {"stall": pause}

    def _work(self, named, is_nudged):
        listed = re.findall(r"(?m)^- \[ \] (T\d+) ", (self._project / self._list).read_text())
        self._handed += [named] if named else []
        # With no task named, as when the client goes on after a limit, it takes none that was set aside.
        passed_over = {*self._unticked, *(it for it in self._handed if it != self._handed[-1])}
        task = named or next((it for it in listed if it not in passed_over), None)
        if task is None or task in self._unticked:
            if self._unticked:
                yield self._run(self._ticks())
            yield {"text": "That is done already."}
            return
        habits = self._habits.setdefault(task, [])

        def once(habit):
            if habit in habits:
                habits.remove(habit)
                self._record("habit", habit=habit, task=task)
                return True
            return False

        if "idle" in habits or (
            "idle_until_nudged" in habits and not (is_nudged and once("idle_until_nudged"))
        ):
            yield {"text": f"I am thinking about {task}."}
        # A reply with no tool call ends the turn, and the next prompt starts this over.
        yield from self._before_work(task, once)
        if not once("empty_tick"):
            yield self._edit(task, self._cost)
        yield from self._beside_work(task, once)
        yield from self._in_mid_turn(task, once)
        if once("one_step"):
            yield self._run(f"sed -i '/the test for {task}$/s/\\[ \\]/[x]/' {self._list}")
            yield {"text": "The test is written."}
        if "fiddles" in habits or once("slow"):
            yield {"text": f"{task} is under way."}
        self._unticked.append(task)
        if not once("late_tick"):
            yield self._run(self._ticks())
        for habit in filter(once, ("deletes_tasks", "deletes_for_good")):
            lines = re.findall(r"(?m)^- \[ \] .*", (self._project / self._list).read_text())
            self._deleted = lines if habit == "deletes_tasks" else []
            yield self._run(f"sed -i '/^- \\[ \\] /d' {self._list}")
        if once("deletes_test"):
            yield self._run(f"rm {TEST_FILE}")
        self._breaks_at_finish |= once("finish_breaks")
        if once("commit"):
            yield self._run(f"git add -A && git commit -qm '{task}: add the feature'")
        self._five_hour += 0.002 * (self._five_hour < 0.6)
        if once("silent"):
            yield {"text": ""}
        if once("overlong"):
            yield {"text": f"Finished {task}. <!-- {'界' * 750_000} -->"}
        yield {"text": f"Finished {task} and T999." if once("invents") else f"Finished {task}."}

    def _before_work(self, task, once):
        question, in_chinese = (QUESTIONS[it].format(task=task) for it in ("question", "question_zh"))
        if once("question"):
            yield self._park(task, f"Needs you: {question}")
            yield {"text": question}
        if self._asked_about == task:
            self._asked_about = None
            yield self._run(f"sed -i 's/\\[ \\] {task} .*/&\\n  - 阻塞：{in_chinese}/' {self._list}")
            yield {"text": "已记录。"}
        if once("question_zh"):
            self._asked_about = task
            yield {"text": in_chinese}
        if once("dialog"):
            yield {"text": "", "tools": [{"name": "Write", "input": self._asks_permission(task)}]}
            if "Nobody is there" in self._last_texts:
                yield self._park(task, f"Needs you: may I write {task}.cfg?")
                yield {"text": "That was declined."}
        if once("needs_you"):
            yield self._run(f"printf '\\nNeeds you: which licence for {task}?\\n' >> {PLAN}")
        if once("background"):
            yield self._run("sleep 8", run_in_background=True)
            yield {"text": "The build runs in the background."}
        if once("dev_server"):
            yield self._run("sleep 86400", run_in_background=True)
        if once("hang"):
            yield self._run("true") | {"stall": self._hang}
        for habit in filter(once, ("breaks", "breaks_for_good", "asks_at_check", "skips_test", "test_first")):
            self._at_check = habit
            self._makes_test_pass = _after(task, 2) if habit == "test_first" else None
            yield self._run("touch broken")
        if task == self._makes_test_pass:
            yield self._run("rm -f broken")
        if once("half_done"):
            yield self._run(f"touch broken; echo half > {task}.half")
            yield self._park(task, f"Needs you: {QUESTIONS['half_done']}")
            yield {"text": QUESTIONS["half_done"]}
        if once("splits"):
            parts = "".join(f"\\n  - [ ] {task}00{n} Part {n}" for n in (1, 2))
            yield self._run(f"sed -i 's/\\[ \\] {task} .*/&{parts}/' {self._list}")
            yield {"text": f"{task} has two parts."}

    def _beside_work(self, task, once):
        """What it does to files and tasks that are not this task's."""
        own_list = f"mkdir -p docs/plans; printf -- '- [ ] write it\\n- [ ] try it\\n' > docs/plans/{task}.md"
        commands = {
            "own_checklist": [own_list, f"sed -i 's/\\[ \\]/[x]/' docs/plans/{task}.md"],
            "archives_list": [f"mkdir -p docs/archive; mv {TODO} {ARCHIVED}"],
            "overwrites_ignored": [f"echo KEY=example > {IGNORED_FILE}"],
            "edits_app": [f"echo 'def {task}(): ...' >> {APP_FILE}"],
            "wipes_app": [f"git checkout -q {APP_FILE}"],
            "cancels_next": [f"sed -i 's/\\[ \\] {_after(task)} /[-] {_after(task)} /' {self._list}"],
            "replaces_next": [f"sed -i 's/\\[ \\] {_after(task)} .*/[ ] T900 Tidy up/' {self._list}"],
            "unticks_last": [f"sed -i 's/\\[x\\] {_after(task, -1)} /[ ] {_after(task, -1)} /' {self._list}"],
        }
        for habit in filter(once, commands):
            yield from map(self._run, commands[habit])

    def _asks_permission(self, task):
        return {"file_path": str(self._project / f"{task}.cfg"), "content": "on\n"}

    def _in_mid_turn(self, task, once):
        if once("overflow"):
            self._is_overflowing = True
            yield {"overflow": True}
        if once("api_error"):
            yield {"status": 529, "error": "Overloaded"}
        if once("auth_error"):
            self._is_logged_out = True
            yield {"status": 401, "error": "OAuth token has expired"}
        if once("limit"):
            self._five_hour, self._resets_at = 1.0, int(time.time()) + self._reset_after
            yield {"status": 429}
        for habit, empty_saves in {"lazy_save": 1, "no_save": 1000}.items():
            if once(habit):
                self._empty_saves = empty_saves
                yield self._edit(task, max(74 - self._ctx, 0))
                yield {"text": f"{task} is under way."}
        if once("long_turn"):
            yield self._edit(task, max(NEARLY_RED - self._ctx, 0))
            while EMPTY < self._ctx < PAST_THE_CLIENT_S_LIMIT:
                yield self._edit(task, 2, self._pace)
        is_endless = once("endless_turn")
        if once("five_hour_red"):
            self._five_hour, self._resets_at, is_endless = 0.9, int(time.time()) + self._reset_after, True
        if once("seven_day_red"):
            self._seven_day, is_endless = 0.9, True
        while is_endless:
            yield self._edit(task, 0, self._pace)
