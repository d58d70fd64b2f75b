"""`status --tmux`: the three gauges for tmux's status bar. It holds no text from any file."""

import os
import time
from pathlib import Path

from sessionwatch.config.settings import load_project_settings, load_settings, thresholds_in_force
from sessionwatch.config.values import Settings
from sessionwatch.model.gauges import BAND_MARKS, OLD_AFTER, Band, Gauge, percent_text, span_text
from sessionwatch.model.text import to_ascii
from sessionwatch.monitor.following import Following
from sessionwatch.tasks.files.project import Project, read_thresholds
from sessionwatch.tasks.locate import Scope


def bar_line(scope: Scope, settings: Settings) -> str:
    now = time.time()
    following = Following(scope)
    following.refresh(now)
    stated, _ = read_thresholds(Project(following.project))
    thresholds = thresholds_in_force(settings, stated, load_project_settings(following.project))
    gauges = following.gauges(thresholds, now).values()
    line = " ".join(_gauge(gauge) for gauge in gauges)
    newest = max((it.reading.as_of or 0 for it in gauges if it.reading.percent is not None), default=now)
    line += f" ({span_text(now - newest)})" if now - newest >= OLD_AFTER else ""
    return to_ascii(line) if settings.ascii else line


def _gauge(gauge: Gauge) -> str:
    number = BAND_MARKS[gauge.band] + percent_text(gauge.reading.percent)
    if gauge.band is Band.UNKNOWN or os.environ.get("NO_COLOR"):
        return f"{gauge.name} {number}"
    # Coloured text would vanish on tmux's own green bar, so the band is the background.
    ink = "brightwhite" if gauge.band is Band.RED else "black"
    return f"{gauge.name} #[fg={ink},bg={gauge.band}]{number}#[default]"


def try_quickly(arguments: list[str]) -> bool:
    """Handles the forms that a status bar uses. Anything else is left to the full parser."""
    words = [word for word in arguments if word != "--tmux"]
    options = dict(zip(words[::2], words[1::2], strict=False))
    folder, pane = options.pop("-C", None), options.pop("--pane", None)
    if options or len(words) % 2 or (folder is not None and not os.path.isdir(folder)):
        return False
    if pane is not None and not (pane[:1] == "%" and pane[1:].isdecimal()):
        return False
    print(bar_line(Scope(Path(folder) if folder else None, pane), load_settings()))
    return True
