"""A new owner reports what the last one left unfinished, and carries none of it on."""

from pathlib import Path

from sessionwatch.control.journal import Journal
from sessionwatch.control.owning.owner_file import OwnerFile
from sessionwatch.control.sending.outbox import Outbox, not_sent
from sessionwatch.core.actions import Action
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.alerts import Alert
from sessionwatch.core.message import msg
from sessionwatch.core.orders import Status
from sessionwatch.core.run import EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.journal.entries import EntryKind

PROVABLE_FOR = 60.0


def report_leftovers(
    file: OwnerFile, journal: Journal, outbox: Outbox, snapshot: Snapshot, *, is_halting: bool
) -> list[Alert]:
    """Call on getting the lock. Returns the alerts to raise.

    Words that may have gone are looked for in the transcript. The rest are journaled as not sent, and an
    asker that is still waiting may ask again, unless somebody `is_halting` everything.
    """
    content, alerts = file.read(), []
    pid = content.get("owner")
    gone = msg("the sessionwatch process that had it ({pid}) died", pid=pid)
    if content.get("has_left"):
        gone = msg("the sessionwatch process that had it ({pid}) stepped aside", pid=pid)
    for it in file.unfinished():
        journal.reply_in(Path(it.project), it.request)
        if it.action is Action.CYCLE:
            stopped = msg("cycle stopped: {reason}", reason=gone)
            journal.add(Status.FAILED, stopped, request=it.request, is_refused=True)
        elif it.receipt is None:
            text = not_sent(it.action, gone)
            journal.add(
                Status.NOTICE, text, request=it.request, is_refused=True, may_ask_again=not is_halting
            )
        elif snapshot.now - it.receipt.at < PROVABLE_FOR:
            outbox.expect(it.receipt, snapshot, it.request)
    if run := file.status().run:
        died = msg("its process died")
        journal.record(EntryKind.RUN_ENDED, died, run=run.id, reason=EndReason.INTERRUPTED)
        alerts.append(Alert(AlertKind.AUTOPILOT, msg("autopilot off: {reason}", reason=died), True))
    file.delete()
    return alerts
