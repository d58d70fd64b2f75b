import asyncio

import pytest
from textual.geometry import Region, Size

from sessionwatch.config.values import Settings
from sessionwatch.ui.help import draw_help
from tests.ui.driving import draw_details
from tests.ui.test_pictures import DELIVERED, HISTORY

WIDTHS = (30, 31, 37, 44, 63, 64, 87, 88, 120, 200)
HEIGHTS = (12, 13, 15, 16, 17, 18, 20, 24, 34, 60)


def screens(app, sizes):
    """The text at each size, once every panel is known to fit."""

    async def draw():
        found = {}
        async with app.run_test():
            for size in sizes:
                app.dashboard.redraw(Size(*size))
                panels = [panel for panel in app.dashboard.panels.values() if panel.area]
                assert sum(panel.area.area for panel in panels) <= size[0] * size[1]
                for panel in panels:
                    assert Region(0, 0, *size).contains_region(panel.area), (size, panel.id)
                    assert len(panel.lines) <= panel.area.height, (size, panel.id)
                    assert all(it.cell_len <= panel.area.width for it in panel.lines), (size, panel.id)
                found[size] = "\n".join(line.plain for panel in panels for line in panel.lines)
        return found

    return asyncio.run(draw())


@pytest.mark.parametrize(
    ("case", "language", "texts"),
    [("blog", "en", ["Context", "T1.2.3"]), ("track", "zh", ["上下文", "需要你", "Handle refunds"])],
)
def test_the_gauges_the_advice_and_the_current_task_are_always_there(monitor, case, language, texts):
    app = monitor(
        72, 75, 91, case=case, history=HISTORY, view={"log": DELIVERED}, settings=Settings(language=language)
    )
    for size, screen in screens(app, [(width, height) for width in WIDTHS for height in HEIGHTS]).items():
        assert all(text in screen for text in ("72%", "75%", "91%", *texts)), f"{size}\n{screen}"


def test_anything_smaller_still_shows_the_three_numbers(monitor):
    sizes = [(width, height) for width in (11, 17, 22, 29, 40, 64, 150) for height in (1, 2, 3, 4, 5, 6, 11)]
    for size, screen in screens(monitor(72, 75, 91), [*sizes, (4, 3), (29, 50)]).items():
        assert all(text in screen for text in ("72%", "75%", "91%")), f"{size}\n{screen}"


def test_ascii_is_nothing_but_ascii_and_keeps_the_bands(monitor):
    todo = "## Group\n- [x] a (2h)\n- [~] b\n  - [!] c\n  - [-] d\n" + "- [ ] a long title " * 9
    app = monitor(72, 75, 10, case=None, todo=todo, history=HISTORY, settings=Settings(ascii=True))
    for screen in screens(app, [(30, 12), (44, 24), (120, 9), (120, 40)]).values():
        assert screen.isascii(), screen
        assert "^ 72%" in screen
        assert "! 75%" in screen
    look, view = app.dashboard.look, app.dashboard.view
    pages = [*draw_help(look, view, 40), *draw_details(look, view, app.dashboard.panes.selected, 40)]
    assert all(line.plain.isascii() for line in pages)
