"""Brings the user's index up to date after a commit that was made from another.

Left as it was, it would have their next commit take ours back. What they had staged stays staged.
"""

import contextlib
import time
from collections.abc import Callable, Collection, Mapping

from sessionwatch.changes.committing.git_writer import FILE, PROGRAM, SUBMODULE, Checkout, Entry
from sessionwatch.changes.committing.traces import takes_from
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.restore.lines import merge_lines

INDEX_FREE_WITHIN = 5.0
"""Seconds. An editor takes git's lock on the index for a moment whenever a file changes."""


def staged_already(checkout: Checkout, later_versions: Mapping[str, Collection[bytes]]) -> tuple[str, ...]:
    """The files that are staged as they stood after the work, and so have its lines among later ones."""
    staged = {path: it for path, it in checkout.staged(later_versions).items() if it.mode != SUBMODULE}
    texts = checkout.read(it.blob for it in staged.values())
    return tuple(
        path
        for path, it in staged.items()
        if _with_lf(texts[it.blob]) in map(_with_lf, later_versions.get(path, ()))
    )


def update_index(
    checkout: Checkout,
    changed: Mapping[str, tuple[Entry | None, Entry | None]],
    untouched: Collection[str],
    began: float,
    tell: Callable[[Message], None],
) -> None:
    """`changed` has each file before and after the commit, and `began` is when the work on it began."""
    staged, entries = checkout.staged(changed), dict[str, Entry | None]()
    for path, (old, new) in changed.items():
        if (now := staged.get(path)) == old:
            entries[path] = new
        elif now and now != new and path not in untouched:
            entries[path] = _reconciled(checkout, path, now, (old, new), began, tell)
    try:
        await_index(checkout)
        checkout.stage(entries)
    except Refusal as refusal:
        behind = msg(
            "git's index is behind the new commit, so run this again: {reason}", reason=refusal.reason
        )
        raise Refusal(behind) from None


def _reconciled(
    checkout: Checkout,
    path: str,
    staged: Entry,
    change: tuple[Entry | None, Entry | None],
    began: float,
    tell: Callable[[Message], None],
) -> Entry | None:
    """What was staged of a file, with the commit's lines beside it.

    An agent often stages a file and then edits it further. That stale version gives way to the commit's.
    """
    if not all(it.mode in (FILE, PROGRAM) for it in (staged, *change) if it):
        return staged
    texts = checkout.read(it.blob for it in (staged, *change) if it)
    now, old, new = (texts[it.blob] if it else b"" for it in (staged, *change))
    if not (now or change[0]):  # `git add -N`
        return change[1]
    working = b""
    with contextlib.suppress(OSError):
        working = (checkout.top / path).read_bytes() if (checkout.top / path).is_file() else b""
    merged = merge_lines(now, [(old, new)], [old, working]) if all(change) else None
    is_from_the_work = _stored_at(checkout, staged.blob) >= began
    if (is_from_the_work or not merged) and not takes_from(working, new, merged.content if merged else now):
        if not is_from_the_work:
            text = msg(
                "The commit replaces what was staged of {file}. To see that: git show {blob}",
                file=path,
                blob=staged.blob[:12],
            )
            tell(text)
        return change[1]
    if not (merged and change[0] and change[1]):
        return staged
    mode = change[1].mode if staged.mode == change[0].mode else staged.mode
    return Entry(mode, checkout.store([merged.content])[0])


def _stored_at(checkout: Checkout, blob: str) -> float:
    """When git first had this content. 0 if it has been packed since."""
    try:
        return (checkout.folders[1] / "objects" / blob[:2] / blob[2:]).stat().st_mtime
    except OSError:
        return 0


def await_index(checkout: Checkout) -> None:
    lock, deadline = checkout.folders[0] / "index.lock", time.monotonic() + INDEX_FREE_WITHIN
    while lock.exists():
        if time.monotonic() > deadline:
            raise Refusal(msg("another git command is at work; if none is, delete {file}", file=lock))
        time.sleep(0.02)


def _with_lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")
