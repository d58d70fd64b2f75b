"""One request: `prepare` settles its words in the process that made it, and the agent's owner handles it."""

from sessionwatch.agents.driver import Channel
from sessionwatch.agents.registry import DRIVERS, direct_channel
from sessionwatch.changes.kept import ABOUT_WORK, KeptRequests
from sessionwatch.changes.recording.turns import record_next_turn
from sessionwatch.changes.untold import NEWS_ID, Listener, untold
from sessionwatch.config.values import Settings, say
from sessionwatch.control.automation import Automation
from sessionwatch.journal.records import Asked, Step
from sessionwatch.journal.writer import Journal
from sessionwatch.model.actions import ACTIONS, Action, Steer
from sessionwatch.model.agent import AgentState
from sessionwatch.model.orders import CycleStep, Obstacle, Order, Phrase, Request, Status
from sessionwatch.model.run import RunStatus
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, msg, typeable
from sessionwatch.monitor.monitor import disabled, resolve, unreachable
from sessionwatch.sending.notes import MAX_NOTE, Notes, task_note, task_of
from sessionwatch.sending.outbox import REPLACED, Outbox, keep_for_a_run, not_sent

SWITCHED_OFF = msg("you switched it off")


def refuse(journal: Journal, request: Request, reason: Message, *, can_wait: bool = False) -> None:
    """Tells a request's asker, through the journal, why nothing came of it.

    `can_wait`: the request itself is sound, and only the agent was out of reach.
    """
    text = not_sent(request.action, reason)
    if can_wait:
        text = keep_for_a_run(request, text, journal)
    if request.action is Action.AUTOPILOT:
        text = msg("autopilot cannot start: {reason}", reason=reason)
    journal.add(Status.FAILED, text, Step(request.id, is_refused=True))


class RequestHandler:
    """Turns a request into a send, or starts, steers or stops the cycle or autopilot.

    `Controller` calls it with each request that `Ownership` lets through. Every outcome goes to the journal.
    """

    def __init__(self, journal: Journal, outbox: Outbox, automation: Automation, settings: Settings) -> None:
        self._journal, self._outbox, self._automation, self._settings = journal, outbox, automation, settings

    def handle(self, request: Request, channel: Channel | None, snapshot: Snapshot) -> None:
        halts = ACTIONS[request.action].halts
        pressed = msg("you pressed {action}", action=ACTIONS[request.action].label)
        if halts:
            # A halt that sends nothing must leave a waiting stop alone.
            self._outbox.drop(pressed, only=lambda it: not (request.only_halts and it.request.halts))
            self._automation.cancel_cycle(pressed)
            self._pause_goal(snapshot)
        try:
            self._carry_out(request, channel, snapshot)
        except Refusal as refusal:
            refuse(self._journal, request, refusal.reason, can_wait=request.phrase is not None)
        if halts:
            self._automation.halt(pressed)  # after the send, which must not wait for a last restore point

    def _carry_out(self, request: Request, channel: Channel | None, snapshot: Snapshot) -> None:
        action = request.action
        if action is Action.CANCEL:
            self._cancel(request)
        elif request.only_halts:
            if action is Action.AUTOPILOT:
                self._automation.halt(SWITCHED_OFF)
        elif action is Action.AUTOPILOT:
            self._autopilot(request, snapshot)
        elif request.steer and request.phrase is None:
            self._steer_run(request, snapshot)
        elif reason := disabled(action, snapshot, read_only=False) or unreachable(snapshot):
            raise Refusal(reason)
        elif action is Action.CYCLE:
            self._begin_cycle(request, snapshot)
        elif action is Action.INTERRUPT:
            self._interrupt(request, channel, snapshot)
        else:
            self._send(request, channel, snapshot)

    def _send(self, request: Request, channel: Channel | None, snapshot: Snapshot) -> None:
        action, cycle = request.action, self._automation.cycle
        order = Order(action, request.phrase or snapshot.phrases[action], ACTIONS[action].waits_for_idle)
        if request.steer in ABOUT_WORK:  # it gives the agent a job, which would cut the present one short
            order = order._replace(needs_idle=True)
        elif order.needs_idle and cycle and self._automation.is_cycling:
            if cycle.step is not CycleStep.SAVE or request.wait == 0:
                raise Refusal(msg("the cycle is under way"))
            self._automation.cancel_cycle(REPLACED)
        self._outbox.put(order, channel, snapshot, is_forced=request.is_forced, request=request)

    def _autopilot(self, request: Request, snapshot: Snapshot) -> None:
        run = self._automation.run
        if request.starts_run:
            if reason := unreachable(snapshot) or self._journal.failure:
                raise Refusal(reason)
            self._automation.begin_autopilot(snapshot, self._settings.max_steps, request.bounds)
        elif run is None:
            raise Refusal(msg("the run has ended"))
        elif request.resumes and request.is_from_agent:
            raise Refusal(msg("only you can let a paused run go on, and the agent ran this command"))
        else:
            text = run.resume(snapshot) if request.resumes else run.stop_after_task()
            self._journal.add(Status.DELIVERED, text, Step(request.id))

    def _steer_run(self, request: Request, snapshot: Snapshot) -> None:
        run, (_, task) = self._automation.run, task_of(request, snapshot)
        if run is None:
            raise Refusal(msg("the run has ended"))
        self._journal.add(Status.DELIVERED, run.steer(request, task, snapshot), Step(request.id))

    def _begin_cycle(self, request: Request, snapshot: Snapshot) -> None:
        if request.wait == 0 and snapshot.state in (AgentState.BUSY, AgentState.WAITING):
            raise Refusal((Obstacle.BUSY if snapshot.state is AgentState.BUSY else Obstacle.DIALOG).value)
        self._automation.begin_cycle(snapshot, compact_anyway=request.is_forced, request=request)
        self._outbox.drop(REPLACED, only=lambda it: it.order.action is not Action.NOTE)

    def _cancel(self, request: Request) -> None:
        automation, outbox, cancelled = self._automation, self._outbox, msg("you cancelled it")
        if request.text:
            if automation.cycle_request.id == request.text:
                automation.cancel_cycle(cancelled)
            outbox.drop(cancelled, only=lambda it: it.request.id.rstrip("+") == request.text)
        elif outbox.waiting or automation.is_cycling or automation.obstacle:
            # Autopilot would only begin the cancelled step again.
            if automation.is_cycling or not outbox.waiting:
                automation.halt(cancelled)
            outbox.drop(cancelled)
        else:
            automation.cycle = None
            self._journal.add(Status.NOTICE, msg("Nothing is waiting."))

    def _interrupt(self, request: Request, channel: Channel | None, snapshot: Snapshot) -> None:
        if channel is None or snapshot.state is AgentState.LIMITED:
            raise Refusal(msg("the agent is not busy"))
        if obstacle := channel.interrupt():
            raise Refusal(obstacle.value)
        status, text = Status.DELIVERED, msg("turn interrupted")
        if channel.look().is_busy:
            status, text = Status.SENT, msg("Escape sent, but the agent is still busy")
            if snapshot.session.in_vim_insert and not snapshot.direct_channel:
                text = msg("Escape left vim's insert mode; interrupt once more")
        if names := ", ".join(job.name for job in snapshot.session.jobs)[:120]:
            text = msg("{outcome}; still running: {names}", outcome=text, names=names)
        self._journal.add(status, text, Step(request.id, request.action, channel=snapshot.channel))

    def _pause_goal(self, snapshot: Snapshot) -> None:
        """An active goal would start the next turn straight after a stop."""
        agent, goal = snapshot.agent, snapshot.session.goal
        if not (agent and goal and goal.is_active):
            return
        driver = DRIVERS[agent.kind]
        if not (failure := driver.pause_goal(agent, snapshot.session)):
            self._journal.add(Status.NOTICE, driver.GOAL_PAUSED, Step(is_warning=True))
        else:
            text = msg("The /goal is still active, and will keep the agent going: {reason}", reason=failure)
            self._journal.add(Status.FAILED, text, Step(is_warning=True))


def prepare(
    request: Request,
    snapshot: Snapshot,
    run: RunStatus | None,
    notes: Notes,
    journal: Journal,
    settings: Settings,
) -> Request | None:
    """The request with its exact words, or None if it was kept for later or is needless. Raises Refusal.

    It runs in the process that made the request, which alone knows its flags and its language. `run` is the
    one under way, in whichever process.
    """
    if settings.read_only:
        raise Refusal(msg("this monitor is read-only"))
    request = request._replace(action=resolve(request.action, snapshot))
    phrase = snapshot.phrases.get(request.action)
    if request.starts_run and run and request.wait is None:  # the key is a switch, and the command is not
        request = request._replace(resumes=run.is_paused_by_user, only_halts=not run.is_paused_by_user)
    if request.steer is Steer.NEWS:
        if run or not _needs_news(snapshot):
            return None
        words = f"{NEWS_ID} {say(msg('There is nothing to do now. Reply with one word.'), settings.language)}"
        phrase = Phrase(words, words)  # the router adds the news
    elif request.action is Action.NOTE:
        _check_note(request, snapshot)
        if kept := _why_kept(request, snapshot, run):
            KeptRequests(snapshot.project).keep(request)
            journal.add(Status.DELIVERED, kept, Step(request.id))
            return None
        if request.steer is Steer.TAKE_OUT:
            if reason := msg("autopilot is running here") if run else unreachable(snapshot):
                raise Refusal(reason)
            record_next_turn(snapshot.project)
        is_for_run = run and request.steer in (Steer.NEXT, Steer.SKIP)
        phrase = None if is_for_run else _write_note(request, snapshot, notes, journal, settings)
    asked = msg("asked for {action}", action=ACTIONS[request.action].label)
    journal.write(asked, Asked(request.action, request.id, request.halts))
    return request._replace(phrase=phrase)


def _needs_news(snapshot: Snapshot) -> bool:
    """Only for a kind of client that has no way to give the model words with the user's next prompt."""
    agent = snapshot.agent
    return bool(
        agent and untold(snapshot.project, Listener.of(snapshot)) and direct_channel(agent, ()) is None
    )


def _why_kept(request: Request, snapshot: Snapshot, run: RunStatus | None) -> Message | None:
    """What the asker is told of a note that has to wait in `changes.kept`. None if it goes now."""
    if request.steer in (None, Steer.TAKE_OUT) or request.turn is not None:
        return None  # a later agent would know nothing of this one's turns, and must not take work out
    if not run and request.steer is Steer.SKIP:
        return msg("Kept for the next run.")
    if not run and unreachable(snapshot):
        return msg("No agent is running. The next one will get it.")
    is_busy = run or snapshot.state is not AgentState.IDLE
    if request.steer is Steer.REVISE and is_busy and not request.is_kept:
        return msg("The agent is busy. A monitor or a run will give it this between two turns.")
    return None


def _check_note(request: Request, snapshot: Snapshot) -> None:
    if request.steer in ABOUT_WORK:
        task_note(request, request.text, snapshot)
        return
    if request.steer not in (Steer.NEXT, Steer.SKIP) and not 0 < len(typeable(request.text)) <= MAX_NOTE:
        raise Refusal(msg("a note has 1 to {limit} characters", limit=MAX_NOTE))
    if request.steer not in (None, Steer.ADD):
        task_of(request, snapshot)


def _write_note(
    request: Request, snapshot: Snapshot, notes: Notes, journal: Journal, settings: Settings
) -> Phrase:
    text = typeable(request.text)
    if request.steer:
        text = say(task_note(request, text, snapshot), settings.language)
    if request.is_from_agent:
        label = msg("This comes from a command that the agent ran, not from the user, and approves nothing:")
        text = f"{say(label, settings.language)} {text}"
    words = notes.write(text, snapshot.now, is_answer=request.steer is Steer.ANSWER).words
    if notes.failure:
        journal.add(Status.NOTICE, notes.failure)
    return Phrase(words, words)
