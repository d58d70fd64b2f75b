"""The review's two questions beside undo's: send this back with these words, and commit what was kept."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rich.text import Text
from textual.app import SuspendNotSupported

from sessionwatch.changes.committing.commit import CommitProposal, make_commits, propose_commit
from sessionwatch.changes.revising import AgentMessage, revision, send_back
from sessionwatch.changes.selection import Selection
from sessionwatch.changes.verdicts import Comment
from sessionwatch.control.engine import View
from sessionwatch.journal.changes import ChangedFile
from sessionwatch.model.gauges import Band
from sessionwatch.model.orders import Status
from sessionwatch.model.text import Message, Refusal, clean, msg
from sessionwatch.ui.look import Look, counts_text, wrap
from sessionwatch.ui.menu import Choice, Form, Part, Switch
from sessionwatch.ui.review.undoing import ask_after, send_question
from sessionwatch.ui.screens import in_background
from sessionwatch.ui.sheet_host import SheetHost
from sessionwatch.ui.sheets import NOT_NOW, Answer, Entry, Prompt, Question, Sheet, explanation, paragraphs
from sessionwatch.ui.task_menu import Send

LONGEST_SUBJECT = 200
FILES_NAMED = 6


def ask_to_send_back(
    screen: SheetHost,
    selection: Selection,
    comments: Sequence[Comment],
    request: Send,
    *,
    add_comment: Callable[[], None],
    then: Callable[[], None],
) -> None:
    shown, language = screen.view.snapshot.progress, screen.look.settings.language

    def send(message: AgentMessage) -> None:
        def done(_: None) -> None:
            screen.flash(msg("Sent back {what}.", what=selection.name), Status.DELIVERED)
            then()

        def work() -> None:
            send_back(selection, message, shown)
            request(message.request)  # here, so that it goes even if the review is closed meanwhile

        in_background(screen, work, done, in_order=True)

    def question(message: AgentMessage) -> Question:
        return send_question(message, partial(send, message), c=Answer(add_comment, msg("comment")))

    ask_after(screen, partial(revision, selection, comments, shown, language), question)


class CommitOffer:
    """Shows one commit for each selection. The user may edit the subjects, name a branch and add files."""

    def __init__(
        self,
        screen: SheetHost,
        selections: Sequence[Selection],
        then: Callable[[], None],
        *,
        with_saves: bool,
    ) -> None:
        self._screen, self._selections, self._then, self._with_saves = screen, selections, then, with_saves
        self._branch: str | None = None
        self._subjects: dict[tuple[str, int], str] = {}
        """What the user has typed, by the subject that it replaces and its rank among equal ones."""
        self._asked: dict[str, Message] = {}
        self._included: set[str] = set()

    def ask(self) -> None:
        propose = partial(
            propose_commit,
            self._selections[0].project,
            self._selections,
            branch=self._branch,
            include=sorted(self._included),
            with_saves=self._with_saves,
        )
        ask_after(self._screen, propose, self._form, self._refused)

    def _refused(self, refusal: Refusal) -> Question | None:
        """A branch or a file that was refused is no reason to lose the subjects."""
        if not (self._branch or self._included):
            return None
        self._branch, self._included = None, set()
        answers = {"y": Answer(self.ask, msg("go back")), "n": NOT_NOW}
        return Question(msg("Not possible"), paragraphs(refusal.reason), answers)

    def _form(self, proposal: CommitProposal) -> Sheet:
        is_one_turn = len(self._selections) == 1 and self._selections[0].turn is not None
        title = msg("Commit this turn?") if is_one_turn else msg("Commit what was kept?")
        if not (proposal.drafts or proposal.questions):
            return explanation(title, msg("Nothing is left to commit."), *proposal.remarks)
        self._asked |= {it.path: it.text for it in proposal.questions}
        subjects = [draft.subject for draft in proposal.drafts]
        names = [(it, subjects[:place].count(it)) for place, it in enumerate(subjects)]

        def parts(look: Look, _: View, width: int) -> Iterator[Part]:
            yield from self._terms(look, proposal, width)
            for name, draft in zip(names, proposal.drafts, strict=True):
                yield Choice(clean(self._subjects.get(name, draft.subject)), partial(edit, name), name)
                yield from wrap(_files(look, draft.files), width, Text("  "))
            yield from [Text()] * bool(self._asked)
            for path, why in self._asked.items():
                yield Switch(clean(path), path in self._included, partial(self._include, path))
                yield from wrap(look.text(why, look.styles.bands[Band.YELLOW]), width, Text("    "))

        def go_back(_: str) -> None:
            self._screen.open(form)

        def edit(name: tuple[str, int]) -> None:
            def keep(text: str) -> None:
                self._subjects[name] = text.strip() or name[0]
                self._screen.open(form)

            entry = Entry(msg("Subject"), self._subjects.get(name, name[0]), LONGEST_SUBJECT, is_draft=True)
            self._screen.open(Prompt(entry, keep, on_dismiss=go_back))

        def name_branch() -> None:
            entry = Entry(msg("Branch"), self._branch or proposal.suggested_branch, LONGEST_SUBJECT)
            body = paragraphs(msg("A new branch for the commits. Leave it empty to stay on this one."))
            self._screen.open(Prompt(entry, self._use, body=body, on_dismiss=go_back))

        def commit() -> None:
            if required := next((it for it in proposal.questions if it.is_required), None):
                self._screen.open(form)
                self._screen.flash(required.left_out, Status.FAILED)
            else:
                self._commit(proposal, [self._subjects.get(name, name[0]) for name in names])

        answers = {
            "y": Answer(commit, msg("commit")),
            "b": Answer(name_branch, msg("branch")),
            "n": NOT_NOW,
        }
        form = Form(title, parts, answers)
        return form

    def _terms(self, look: Look, proposal: CommitProposal, width: int) -> Iterator[Text]:
        project, styles = self._selections[0].project.name, look.styles
        if self._branch:
            place = msg("In {project}, on a new branch {branch}", project=project, branch=self._branch)
        else:
            place = msg("In {project}, on {branch}", project=project, branch=proposal.branch or "HEAD")
        yield from wrap(look.text(place, styles.strong), width)
        hooks = [msg("Hooks that will run: {hooks}", hooks=", ".join(proposal.hooks.names))]
        for remark in (*hooks * bool(proposal.hooks.names), *proposal.remarks):
            yield from wrap(look.text(remark, styles.muted), width)
        yield Text()

    def _include(self, path: str) -> None:
        self._included ^= {path}
        self._screen.close()
        self.ask()

    def _use(self, branch: str) -> None:
        self._branch = branch.strip() or None
        self.ask()

    def _commit(self, proposal: CommitProposal, subjects: list[str]) -> None:
        screen, branch = self._screen, self._branch or proposal.branch or "HEAD"

        told: list[Message] = []

        def commit(*, has_terminal: bool = False) -> int | Refusal:
            try:
                return len(
                    make_commits(proposal, subjects=subjects, has_terminal=has_terminal, tell=told.append)
                )
            except Refusal as refusal:
                return refusal

        def done(made: int | Refusal) -> None:
            if isinstance(made, Refusal):
                screen.open(explanation(msg("Committing stopped"), *told, made.reason))
            elif len(told) > made:  # beside a line for each commit, something about a hook
                screen.open(explanation(msg("Committed"), *told))
            else:
                one = msg("1 commit on {branch}.", branch=branch)
                text = one if made == 1 else msg("{count} commits on {branch}.", count=made, branch=branch)
                screen.flash(text, Status.DELIVERED, stays=True)
            self._then()

        if proposal.may_ask:  # a hook or the signing may want the terminal
            with contextlib.suppress(SuspendNotSupported):
                with screen.app.suspend():
                    made = commit(has_terminal=True)
                done(made)
                return
        screen.flash(msg("Committing…"), Status.WAITING, stays=True)
        in_background(screen, commit, done, in_order=True)


def _files(look: Look, files: Sequence[ChangedFile]) -> Text:
    muted, rest = look.styles.muted, len(files) - FILES_NAMED
    names = look.text(", ".join(clean(it.path) for it in files[:FILES_NAMED]), muted)
    more = look.text(msg("and {count} more", count=rest) if rest > 0 else "", muted)
    counts = counts_text(look, sum(it.added or 0 for it in files), sum(it.removed or 0 for it in files))
    return Text(" ").join(filter(None, (counts, names, more)))
