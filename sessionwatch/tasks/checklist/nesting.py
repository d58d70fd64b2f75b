"""Headings, list items and table rows nested as they are written, tasks or not."""

from collections.abc import Sequence

from sessionwatch.model.tasks import LONGEST_TITLE
from sessionwatch.model.text import msg, pattern, shorten
from sessionwatch.tasks.checklist.holds import opens_hold
from sessionwatch.tasks.checklist.labels import Label, read_label
from sessionwatch.tasks.checklist.marks import BLOCKED, OPEN, Evidence, Marks, is_lettered
from sessionwatch.tasks.checklist.nodes import UNFINISHED, Node, Stance, stance_of
from sessionwatch.tasks.checklist.tables import is_table, read_table
from sessionwatch.tasks.files.source import Finding
from sessionwatch.tasks.markdown.blocks import CODE, HEADING, ITEM, ROW, TEXT, Block
from sessionwatch.tasks.markdown.inline import split_field

MAX_LEVELS = 64

# Ranks order what can hold what: headings are 1 to 6, and a list item adds its indent.
_BOLD_LINE_RANK = 7
_ITEM_RANK = 10
_OPENS_AS_WORK = pattern(r"(?:(?:TODO|FIXME)[:：]|[☐⏳⬜]) *(?=\S)")
_BOLD_LINE = pattern(r"\*\*[^*]{1,80}\*\*[:：]?")


def nest(blocks: Sequence[Block], marks: Marks) -> tuple[list[Node], list[Finding]]:
    outline = _Nesting(marks)
    index = 0
    while index < len(blocks):
        block = blocks[index]
        end = index + 1
        if block.kind is ROW and is_table(blocks[index : index + 2]):
            while end < len(blocks) and blocks[end].kind is ROW and not is_table(blocks[end : end + 2]):
                end += 1
            outline.add_table(blocks[index:end])
        elif block.kind is not CODE:
            outline.add(block)
        outline.last_line = blocks[end - 1].line
        index = end
    outline.close(1)
    return outline.root.children, outline.findings


class _Nesting:
    def __init__(self, marks: Marks) -> None:
        self.marks = marks
        self.root = Node(HEADING, 0, "")
        self.open: list[tuple[int, Node]] = [(0, self.root)]
        self.last_line = 0
        self.findings: list[Finding] = []

    def add(self, block: Block) -> None:
        label = read_label(block.text, self.marks)
        kind, rank = block.kind, _ITEM_RANK + block.depth
        if kind is not HEADING and opens_hold(block.text) and self._takes_hold(block, rank):
            return
        if kind is HEADING:
            rank = block.depth
            label = Label(label.title) if label.is_field else label
        elif kind is not ITEM and not label.is_field and not _is_item_without_bullet(label):
            if block.depth or not _serves_as_heading(block.text):
                if block.line > self.last_line + 1:
                    self.close(rank)
                self._add_prose(block, label)
                return
            kind, rank = HEADING, _BOLD_LINE_RANK
            label = label._replace(title=label.title.rstrip(":："))
        if label.is_field:
            if kind is ITEM or block.line > self.last_line + 1:
                self.close(rank - 1)
            self._describe(label)
            return
        # One space more than the item above is a slip, not a level.
        self.close(rank if kind is HEADING else rank - 1)
        if len(self.open) > MAX_LEVELS:
            self._stay_at_deepest_level(block.line)
        # `- ✅ Phase 2 shipped` is an emoji bullet like any other.
        is_bullet = kind is not HEADING and label.evidence is Evidence.LEADING_EMOJI
        numbered = block.numbered or (label.numbered and not is_bullet)
        node = Node(
            HEADING if kind is HEADING else ITEM,
            block.line,
            # Cut here, so that all the tasks that wait for it share one copy.
            shorten(label.title, LONGEST_TITLE),
            label.id,
            label.state,
            label.evidence,
            label.hours,
            numbered,
            block.comment,
        )
        node.is_step = label.numbered and not is_bullet and not label.title[:1].isdigit()
        if kind is HEADING:
            node.stance = stance_of(block.text)
            node.is_title, node.is_label = rank == 1, rank == _BOLD_LINE_RANK
            if label.evidence is Evidence.LEADING_EMOJI and not (node.is_identified or node.finished):
                # In `## 🔄 Git activity` it is an ornament.
                node.state, node.evidence = None, Evidence.NONE
        elif label.evidence is not Evidence.CHECKBOX:
            node.stance = stance_of(block.text) if label.title.endswith((":", "：")) else None
            node.is_struck, node.is_crossed = block.text.startswith("~~"), "❌" in block.text[:4]
        self.open[-1][1].children.append(node)
        self.open.append((rank, node))

    def _takes_hold(self, block: Block, rank: int) -> bool:
        """Whether a line such as `- BLOCKED: ...` belongs to an item above it, and is no entry of its own."""
        # After an item that is marked as blocked, it need not even be indented.
        is_loose = block.kind is ITEM or block.depth or block.line > self.last_line + 1
        if is_loose and not (self.open[-1][1].state is BLOCKED and rank >= self.open[-1][0]):
            self.close(rank - 1)
        above = self.open[-1][1]
        return above.kind is ITEM and above.state is not None

    def _add_prose(self, block: Block, label: Label) -> None:
        """Prose is never a task, but a section's first words, or `Remaining: …`, may tell of open work."""
        parent = self.open[-1][1]
        field = split_field(label.title)
        if opening := _OPENS_AS_WORK.match(block.text):
            parent.children.append(
                Node(TEXT, block.line, block.text[opening.end() :], None, OPEN, Evidence.WORD)
            )
        elif (parent.kind is HEADING and not parent.children) or (
            field and stance_of(field[0]) in UNFINISHED
        ):
            parent.children.append(Node(TEXT, block.line, label.title))

    def add_table(self, rows: Sequence[Block]) -> None:
        self.close(_ITEM_RANK + rows[0].depth)
        parent = self.open[-1][1]
        for line, label, detail, is_summary in read_table(rows, parent.title, self.marks):
            node = Node(
                ROW,
                line,
                shorten(label.title, LONGEST_TITLE),
                label.id,
                label.state,
                label.evidence,
                label.hours,
            )
            node.detail, node.is_summary = detail, is_summary
            parent.children.append(node)

    def close(self, rank: int) -> None:
        while self.open[-1][0] >= rank:
            self.open.pop()[1].end = self.last_line

    def _describe(self, field: Label) -> None:
        """Applies a `Status:` or `Estimate:` line to the entry that it stands under."""
        rank, node = self.open[-1]
        if rank == _BOLD_LINE_RANK and not (node.id or node.numbered):
            node = self.open[-2][1]
        if field.evidence > node.evidence:
            node.state, node.evidence = field.state, min(field.evidence, Evidence.EMOJI)
        if node.hours is None:
            node.hours = field.hours

    def _stay_at_deepest_level(self, line: int) -> None:
        self.open.pop()[1].end = self.last_line
        if not self.findings:
            too_deep = msg(
                "Nested more than {limit} levels; deeper tasks are shown at that level", limit=MAX_LEVELS
            )
            self.findings.append((line, too_deep))


def _serves_as_heading(text: str) -> bool:
    if _BOLD_LINE.fullmatch(text):
        return True
    is_label = len(text) < 40 and text.endswith((":", "："))
    return is_label and stance_of(text) in (*UNFINISHED, Stance.DONE, Stance.NEXT)


def _is_item_without_bullet(label: Label) -> bool:
    if label.evidence is Evidence.CHECKBOX:
        return bool(label.title or label.id)
    return label.evidence >= Evidence.EMOJI and is_lettered(label.id)
