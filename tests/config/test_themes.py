import math
from itertools import combinations

import pytest

from sessionwatch.config.settings import config_folder
from sessionwatch.config.themes import bundled_folder, load_themes, remember_theme
from sessionwatch.config.values import Settings
from tests.support.projects import write

RGB_THEMES = sorted({file.stem for file in bundled_folder().glob("*.toml")} - {"terminal"})
NORMAL = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
# Machado, Oliveira and Fernandes (2009), at full severity, rounded.
DICHROMACIES = [
    ((0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)),
    ((0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)),
    ((1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)),
]
XYZ = ((0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873))


def linear(colour):
    channels = [part / 255 for part in bytes.fromhex(colour[1:])]
    return [it / 12.92 if it <= 0.04045 else ((it + 0.055) / 1.055) ** 2.4 for it in channels]


def times(matrix, vector):
    return [max(sum(a * b for a, b in zip(row, vector, strict=True)), 0) for row in matrix]


def contrast(*colours):
    dark, light = sorted(times(XYZ, linear(colour))[1] + 0.05 for colour in colours)
    return light / dark


def lab(colour, vision):
    x, y, z = (it ** (1 / 3) for it in times(XYZ, times(vision, linear(colour))))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@pytest.mark.parametrize("name", RGB_THEMES)
def test_text_is_readable_and_the_bands_are_distinct(name):
    least = 7 if name == "high-contrast" else 4.5
    theme = load_themes(Settings()).by_name[name]
    bands = (theme.green, theme.yellow, theme.red)
    for ink in (theme.text, theme.muted, theme.accent, *bands):
        assert min(contrast(ink, theme.background), contrast(ink, theme.selection)) >= least, ink
    for vision in [NORMAL, *DICHROMACIES * (name == "colour-blind")]:
        assert all(math.dist(lab(a, vision), lab(b, vision)) > 30 for a, b in combinations(bands, 2))


def test_the_terminal_theme_brings_no_colour_of_its_own():
    themes = load_themes(Settings()).by_name
    assert set(themes) >= {"dark", "light", "terminal", "high-contrast", "colour-blind"}
    assert (themes["terminal"].background, *themes["terminal"][-3:]) == ("default", "green", "yellow", "red")


def test_a_users_theme_overrides_and_a_bad_one_is_skipped():
    write(config_folder() / "themes/light.toml", 'red = "#F00"')
    write(config_folder() / "themes/mine.toml", 'base = "terminal"\naccent = "magenta"')
    write(config_folder() / "themes/broken.toml", 'text = "#fff"\ngreen = "grass"')
    themes = load_themes(Settings(theme="broken"))
    assert (themes.by_name["light"].red, themes.by_name["light"].background) == ("#ff0000", "#fbfbf8")
    assert (themes.by_name["mine"].background, themes.chosen) == ("default", "dark")
    assert themes.problems[0].line == 2
    assert "green cannot be 'grass'" in str(themes.problems[0].message)


def test_a_choice_is_remembered_until_the_config_names_another():
    remember_theme("light", Settings(theme="terminal"))
    assert [load_themes(Settings(theme=name)).chosen for name in ("terminal", "dark")] == ["light", "dark"]
