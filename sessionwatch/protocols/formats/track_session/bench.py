"""The bench note: a few lines for the person, and the only receipts for their notes."""

from dataclasses import dataclass, field

from sessionwatch.core.message import Words, msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.text import shorten
from sessionwatch.protocols.files.findings import Finding
from sessionwatch.protocols.parsing.markdown.inline import split_field
from sessionwatch.protocols.parsing.markdown.outline import Part
from sessionwatch.protocols.parsing.needs import asked_in, is_a_need, joined_needs

MOST_RECEIPTS = 200

_RECEIPT = pattern(r"(n_[a-z0-9]{5})(?: ?[,，] ?|$)(.*)")


@dataclass(slots=True)
class BenchNote:
    next: str | None = None
    needs_you: str | None = None
    questions: tuple[str, ...] = ()
    acted_on: dict[str, str] = field(default_factory=dict)
    lines: list[Words] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def read_bench_note(body: Part) -> BenchNote:
    note, needs = BenchNote(), []
    parts = body.parts("bench note")
    note.findings += ((part.line, msg("A second bench note; only the first is read")) for part in parts[1:])
    for entry in parts[0].entries if parts else ():
        label, value = split_field(entry.text) or ("", "")
        if label == "did":
            note.lines.append(msg("Did: {text}", text=value))
        elif label == "next":
            note.next = note.next or value
            note.lines.append(msg("Next: {text}", text=value))
        elif (asked := asked_in(entry.text)) is not None:
            if is_a_need(asked):
                needs.append(asked)
                note.lines.append(msg("Needs you: {text}", text=asked))
        elif label == "acted on" and (receipt := _RECEIPT.match(value)):
            note.acted_on[receipt[1]] = receipt[2]
            note.lines.append(msg("Acted on: {text}", text=value))
        else:
            if label == "acted on":
                why = msg(
                    "Acted on must begin with an id like n_ab12c and a comma: {text}", text=shorten(value)
                )
            else:
                why = msg(
                    "A bench line must be Did, Next, Needs you or Acted on: {text}", text=shorten(entry.text)
                )
            note.lines.append(entry.text)
            note.findings.append((entry.line, why))
    note.needs_you = joined_needs(needs, " ")
    note.questions = tuple(dict.fromkeys(needs))
    note.acted_on = dict(list(note.acted_on.items())[-MOST_RECEIPTS:])
    return note
