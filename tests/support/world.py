"""An agent with no terminal and no files, for driving the controller's parts through any order of events."""

from sessionwatch.control.automation import Automation
from sessionwatch.journal.writer import Journal
from sessionwatch.model.agent import Conversation, Event, Limit, ToolCall
from sessionwatch.model.agent import EventKind as Kind
from sessionwatch.model.orders import Clearance, Obstacle
from sessionwatch.sending.outbox import Outbox
from tests.support.snapshots import AGENT, NOW, TALKED, TODO, checklist, gauges, snapshot


def keyword(prompt):
    """Without the brief."""
    return prompt and prompt.partition(". Unattended run:")[0]


class Keyboard:
    """The world as a channel. Like typed keys, it cannot end a turn."""

    def __init__(self, world):
        self.world = world

    def __getattr__(self, name):
        return getattr(self.world, name)

    def end_turn(self):
        pass


class World:
    """It is also the guard, and checks each send against what has really happened."""

    def __init__(self):
        self.now, self.state, self.agent = NOW, "idle", AGENT
        self.events, self.tools, self.inbox, self.prompts = list(TALKED.events), [], [], []
        self.ctx, self.five_hour, self.seven_day, self.read_at = 20, 10, 10, NOW
        self.done, self.saved_at, self.question, self.limit, self.draft = 0, NOW - 500, None, None, ""
        self.doing = None
        self.is_dirty = self.may_compact_unsaved = False
        self.journal = Journal()
        self.outbox = Outbox(self.journal)
        self.automation = Automation(self.journal, self.outbox)

    @property
    def sent(self):
        return [keyword(prompt) for prompt in self.prompts]

    def snapshot(self):
        conversation = Conversation(
            tuple(self.events), replied_at=NOW, limit=self.limit, tools=tuple(self.tools[-50:])
        )
        asks = {"needs_you": self.question, "general_questions": (self.question,)}
        plan = self.question and checklist(0, 1, **asks)
        seen = snapshot(
            state=self.state, conversation=conversation, done=self.done, saved_at=self.saved_at, plan=plan
        )
        readings = gauges(self.ctx, self.five_hour, self.seven_day, self.read_at)
        return seen._replace(now=self.now, agent=self.agent, gauges=readings)

    def step(self, seconds=0.5):
        self.now += seconds
        guard, seen = Keyboard(self) if self.agent else None, self.snapshot()
        if not self.outbox.step(guard, seen):
            self.automation.step(guard, seen)

    def idle_for(self, seconds):
        for _ in range(int(seconds * 2)):
            self.step()

    def cooperate_for(self, steps):
        for _ in range(steps):
            self.cooperate()
            self.step()

    @property
    def log(self):
        return "\n".join(str(outcome.text) for outcome in self.journal.entries)

    def inspect(self, order):
        """Blind to dialogs, so that the machines alone must keep out of them."""
        is_blocked = order.needs_idle and self.state == "busy"
        return Clearance(Obstacle.BUSY if is_blocked else Obstacle.DRAFT if self.draft else None, self.draft)

    def last_key_at(self):
        return 0

    def hold_compaction(self, is_held):
        pass

    def submit(self, order):
        if obstacle := self.inspect(order).obstacle:
            return obstacle
        text = order.phrase.mid_turn if self.state == "busy" else order.phrase.idle
        assert self.state in ("idle", "busy") and self.agent, f"{text} was sent while {self.state}"
        if text in ("/compact", "/clear"):
            assert not self.is_dirty or self.may_compact_unsaved, "compacted unsaved work"
        if text == "resume":
            assert self.snapshot().conversation.is_just_compacted, "resumed with no compaction"
        self.prompts.append(text)
        self.inbox.append(text)
        self.state = "busy"
        return text

    def happen(self, kind, text=""):
        self.now += 0.1
        self.events.append(Event(kind, len(self.events), self.now, text))

    def prompt(self, text):
        self.happen(Kind.PROMPT, text)
        self.state, self.doing = "busy", keyword(text)

    def cooperate(self):
        if self.state in ("waiting", "limited"):
            self.state, self.limit = "busy" if self.doing or self.inbox else "idle", None
        elif self.doing:
            if self.doing == "continue":
                self.tick_task()
            if self.doing.startswith(("save", "finish")):
                self.write()
            self.end_turn()
        elif self.inbox[:1] == ["/compact"]:
            self.compact()
            self.lose_input()
        else:
            self.take_input()

    def take_input(self):
        if self.inbox and self.inbox[0] != "/compact" and self.state == "busy":
            self.prompt(self.inbox.pop(0))

    def lose_input(self):
        self.inbox.clear()
        self.state = "idle" if self.state == "busy" and not self.doing else self.state

    def call(self, **call):
        self.happen(Kind.TOOL, call.get("path") or call.get("command", ""))
        self.tools.append(ToolCall(self.events[-1].position, self.now, **call))

    def work(self):
        if self.doing:
            self.call(path="src/app.py", writes=True)
            self.is_dirty = True

    def write(self):
        if self.doing:
            self.call(path=str(TODO), writes=True)
            self.saved_at, self.is_dirty = self.now, False

    def tick_task(self):
        if self.doing:
            self.write()
            self.done, self.ctx = min(self.done + 1, 3), min((self.ctx or 10) + 30, 100)

    def end_turn(self, kind=Kind.TURN_END):
        if self.doing:
            self.happen(kind)
            self.ctx, self.read_at = self.ctx or 10, self.now
            self.state, self.doing = "busy" if self.inbox else "idle", None

    def compact(self):
        self.happen(Kind.COMPACTION)
        self.ctx, self.is_dirty = None, False

    def interrupt(self):
        self.end_turn(Kind.INTERRUPT)

    def fail(self):
        self.end_turn(Kind.ERROR)

    def open_dialog(self):
        self.state = "waiting"

    def hit_limit(self):
        self.happen(Kind.LIMIT)
        self.state, self.doing, self.limit = "limited", None, Limit(self.now + 100)

    def user_types(self):
        self.prompt("one more thing")

    def wake(self):
        if self.state == "idle":
            self.happen(Kind.WAKE)
            self.state, self.doing = "busy", "a notification"

    def fill_context(self):
        self.ctx, self.read_at = 90, self.now

    def exit(self):
        self.agent = None
