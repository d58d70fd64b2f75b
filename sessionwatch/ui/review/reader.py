"""The half of the review screen that is about one diff: moving, searching, commenting and marking files.

It keeps its own letters, which act at once. Only the keys that stop the agent pass through it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

from rich.text import Text

from sessionwatch.changes.selection import Selection
from sessionwatch.changes.verdicts import Comment, Review, set_comments, set_reviewed
from sessionwatch.control.engine import View
from sessionwatch.model.actions import ACTIONS, Action
from sessionwatch.model.orders import Status
from sessionwatch.model.text import Words, msg
from sessionwatch.ui.keys import FAR, Press, rows_moved
from sessionwatch.ui.look import Look, cut
from sessionwatch.ui.review.diff import DiffView
from sessionwatch.ui.review.diff_lines import CODE
from sessionwatch.ui.review.items import comment_on, line_now, place_of, remark
from sessionwatch.ui.screens import ReadingScreen, RunAction, in_background
from sessionwatch.ui.sheets import Entry, Prompt

LONGEST_COMMENT = 1000
LINES_QUOTED = 4


class DiffReader(ReadingScreen):
    """A subclass loads `body`, and calls `show_stored` with what is stored about it."""

    def __init__(self, look: Look, view: View, run: RunAction) -> None:
        super().__init__(look, view, run)
        self.body = DiffView(look, self.redraw)
        self.shown: Selection | None = None
        """Whose diff it is. None while another is being read."""
        self.comments: list[Comment] = []
        self._places: list[int] = []
        """For each comment, the line that it stands under."""
        body = self.body
        self.letters: dict[str, Callable[[], object]] = {
            "j": partial(body.move, 1),
            "k": partial(body.move, -1),
            "g": partial(body.move, -FAR),
            "G": partial(body.move, FAR),
            "ctrl+d": lambda: body.move(body.page // 2 + 1),
            "ctrl+u": lambda: body.move(-body.page // 2 - 1),
            "]": lambda: self._step(body.diff.first_changes(), 1),
            "[": lambda: self._step(body.diff.first_changes(), -1),
            "right": lambda: self._step([it.start for it in body.diff.files], 1),
            "left": lambda: self._step([it.start for it in body.diff.files], -1),
            "/": self._search,
            "n": partial(self._next_match, 1),
            "N": partial(self._next_match, -1),
            "v": self._select,
            "c": self._comment,
            "space": self._mark_file,
            "escape": self._back_out,
        }

    def show_stored(self, selection: Selection, review: Review) -> None:
        body, self.shown, self.comments = self.body, selection, list(review.comments)
        digests = {
            file.path: self._digest(file.path) for file in body.diff.files if file.path in review.reviewed
        }
        marked = {path for path, digest in digests.items() if review.reviewed[path] == digest}
        body.reviewed = {place for place, file in enumerate(body.diff.files) if file.path in marked}
        body.folded = set(body.reviewed)
        self._place_comments()

    def _stops(self, key: str) -> bool:
        action = self.keys.actions.get(key)
        return bool(action and (ACTIONS[action].halts or (action is Action.AUTOPILOT and self.view.run)))

    def take_at_once(self, key: str) -> bool:
        if self._stops(key):
            return False
        if key in self.letters:
            self.letters[key]()
        elif rows := rows_moved(key, self.keys.actions.get(key), self.body.page):
            self.body.move(rows)
        else:
            return False
        return True

    def act(self, press: Press) -> None:
        action = self.keys.actions.get(press.key)
        if action and self._stops(press.key):
            self.pass_on(action, is_confirmed=press.is_confirmed)
        elif press.key == "e":  # judged first, or a word typed in the wrong pane would go on in the editor
            self._edit()
        elif action in (Action.QUIT, Action.REPORT):
            self.leave()
        else:
            self.flash(msg("That key does nothing in the review. ? shows its keys."))

    def is_writable(self) -> bool:
        """Says why not."""
        if self.look.settings.read_only:
            self.flash(msg("That is off, since this monitor is read-only."), Status.FAILED)
        elif self.shown and not (self.shown.tasks or self.shown.turn):
            self.flash(msg("This is the whole run. Go back, and press v to review its tasks."))
        else:
            return self.shown is not None
        return False

    def _back_out(self) -> None:
        body = self.body
        if body.range_end is None and not body.query_text:
            self.leave()
        else:
            body.range_end, body.query_text = None, ""
            body.repaint()
            self.end_flash()

    def _step(self, stops: list[int], step: int) -> None:
        body = self.body
        ahead = (it for it in stops[::step] if (it - body.cursor) * step > 0 and body.rows_of(it))
        if (stop := next(ahead, None)) is not None:
            body.jump_to(stop)

    def _search(self) -> None:
        body, start = self.body, self.body.cursor

        def follow(query: str) -> None:
            body.query_text = query
            body.repaint()
            body.jump_to(
                next(body.diff.matching(query, self._onward(start - 1, 1)), start) if query else start
            )

        def keep(query: str) -> None:
            if query and not any(True for _ in body.diff.matching(query, [body.cursor])):
                self._next_match(1)

        self.open(Prompt(Entry(msg("Search"), limit=100), keep, follow))

    def _onward(self, start: int, step: int) -> Iterable[int]:
        """Every line once, going round from the one after `start`."""
        count = len(self.body.diff.lines)
        if step > 0:
            return chain(range(start + 1, count), range(start + 1))
        return chain(range(start - 1, -1, -1), range(count - 1, start - 1, -1))

    def _next_match(self, step: int) -> None:
        body = self.body
        if not body.query_text:
            self.flash(msg("Press / to search."))
        elif found := next(body.diff.matching(body.query_text, self._onward(body.cursor, step)), None):
            body.jump_to(found)
        else:
            self.flash(msg("“{query}” is not in this diff.", query=body.query_text))

    def _select(self) -> None:
        body = self.body
        body.range_end = body.cursor if body.range_end is None and body.cursor else None
        body.refresh()
        self.redraw()

    def _comment(self) -> None:
        body = self.body
        if not self.is_writable():
            return
        if not body.is_cursor_in_sight:
            body.jump_to(body.cursor)
        if body.range_end is None and body.cursor in self._places:
            self.write_comment(self.comments[self._places.index(body.cursor)])
        else:
            self.write_comment(comment_on(body.diff, body.selection))

    def write_comment(self, comment: Comment, then: Callable[[], None] = lambda: None) -> None:
        """A new one, or one of `comments` again. Words that are cancelled are offered again."""
        selection, drafts = self.shown, self.guarded_app.drafts
        assert selection
        name = selection.keys, selection.turn, comment

        def keep(text: str) -> None:
            drafts.pop(name, None)
            at = self.comments.index(comment) if comment in self.comments else len(self.comments)
            self.comments[at : at + 1] = [comment._replace(text=text.strip())] * bool(text.strip())
            self.body.range_end = None
            self._place_comments()
            self.body.lay_out()
            self.body.reveal()
            in_background(self, partial(set_comments, selection, tuple(self.comments)), in_order=True)
            if self.comments:
                then()

        def quote(look: Look, _: View, width: int) -> list[Text]:
            lines = "-".join(map(str, dict.fromkeys(filter(None, (comment.first_line, comment.last_line)))))
            place = ":".join(filter(None, (comment.path, lines))) or msg("What should the agent change?")
            code = [look.text(it, look.styles.muted) for it in comment.code.split("\n")[:LINES_QUOTED] if it]
            return [cut(look, it, width) for it in (look.text(place, look.styles.strong), *code)]

        entry = Entry(msg("Comment"), drafts.get(name, comment.text), LONGEST_COMMENT, is_draft=True)
        self.open(Prompt(entry, keep, body=quote, on_dismiss=partial(drafts.__setitem__, name)))

    def forget_comments(self) -> None:
        """They have been sent."""
        self.comments = []
        self._place_comments()
        self.body.lay_out()

    def _place_comments(self) -> None:
        diff, remarks = self.body.diff, defaultdict[int, list[Words]](list)
        self._places = [place_of(diff, comment) for comment in self.comments]
        for comment, place in zip(self.comments, self._places, strict=True):
            remarks[place].append(remark(diff, comment, place))
        self.body.remarks = dict(remarks)

    def _digest(self, path: str) -> str:
        return " ".join(file.digest for file in self.body.diff.files if file.path == path)

    def _mark_file(self) -> None:
        """A reviewed file folds away, and the cursor goes to the next that is not reviewed."""
        body, files = self.body, self.body.diff.files
        if not (files and self.is_writable() and self.shown):
            return
        here = body.diff.file_at(body.cursor)
        path, is_marked = files[here].path, here not in body.reviewed
        parts = {place for place, file in enumerate(files) if file.path == path}
        body.reviewed = body.reviewed | parts if is_marked else body.reviewed - parts
        body.folded = body.folded | parts if is_marked else body.folded - parts
        body.range_end = None
        body.lay_out()
        ahead = (it for it in (*range(here, len(files)), *range(here)) if it not in body.reviewed)
        body.jump_to(files[next(ahead, here)].start)
        digest = self._digest(path) if is_marked else None
        in_background(self, partial(set_reviewed, self.shown, path, digest), in_order=True)

    def _edit(self) -> None:
        diff, at = self.body.diff, self.body.cursor
        if not (self.shown and diff.files):
            return
        path = self.shown.root / diff.files[diff.file_at(at)].path
        # A removed line is nowhere, so the one after it stands for it.
        lines = (diff.lines[it] for it in diff.lines_of(diff.file_at(at)) if it >= at)
        line = next((it for it in lines if it.kind in CODE and it.kind != "removed"), diff.lines[at])
        if path.is_file():
            self.edit(path, line_now(path, line.number, line.text))
        else:
            self.flash(msg("{file} is not there now.", file=path.name))
