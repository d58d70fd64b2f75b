"""Draws a tmux capture as a picture, cell by cell, so that it looks the same in every browser."""

import subprocess
import unicodedata
from functools import cache

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import MONOKAI
from rich.text import Text

SIZE = 20
WIDTH, HEIGHT = 12, 24
MARGIN = 12
PAPER, INK = (20, 22, 27), (216, 220, 228)
Colour = tuple[int, int, int]


@cache
def font(pattern: str, size: int = SIZE) -> ImageFont.FreeTypeFont:
    families, path = subprocess.check_output(
        ["fc-match", "-f", "%{family}\n%{file}", pattern], text=True
    ).split("\n")
    if pattern.partition(":")[0] not in families:  # or its characters would be drawn as empty boxes
        raise SystemExit(f"the font {pattern} is not installed; screenshots/make.py names the packages")
    return ImageFont.truetype(path, size)


@cache
def emoji(character: str) -> Image.Image:
    """The font has its pictures in one size only."""
    image = Image.new("RGBA", (136, 128))
    ImageDraw.Draw(image).text((0, 0), character, font=font("Noto Color Emoji", 109), embedded_color=True)
    return image.resize((SIZE + 1, SIZE), Image.Resampling.LANCZOS)


def colours(style: Style, paper: Colour) -> tuple[Colour, Colour]:
    ink = INK if not style.color or style.color.is_default else style.color.get_truecolor(MONOKAI)
    if style.bgcolor and not style.bgcolor.is_default:
        paper = style.bgcolor.get_truecolor(MONOKAI)
    if style.dim:
        ink = blend(paper, ink, 0.55)
    return (tuple(paper), tuple(ink)) if style.reverse else (tuple(ink), tuple(paper))


def blend(paper: Colour, ink: Colour, share: float) -> Colour:
    return tuple(round(low + (high - low) * share) for low, high in zip(paper, ink, strict=True))


def draw_cell(image: Image.Image, x: int, y: int, character: str, style: Style, paper: Colour) -> None:
    draw, (ink, paper) = ImageDraw.Draw(image), colours(style, paper)
    right, bottom = x + WIDTH * cell_len(character) - 1, y + HEIGHT - 1
    draw.rectangle((x, y, max(right, x), bottom), paper)
    # Terminals draw block elements themselves, to fill the cell exactly.
    if character in "▏▎▍▌▋▊▉█":
        draw.rectangle((x, y, x + WIDTH * ("▏▎▍▌▋▊▉█".index(character) + 1) // 8 - 1, bottom), ink)
    elif character in "▁▂▃▄▅▆▇":
        draw.rectangle((x, bottom + 1 - HEIGHT * ("▁▂▃▄▅▆▇".index(character) + 1) // 8, right, bottom), ink)
    elif cell_len(character) > 1 and unicodedata.category(character) == "So":
        image.paste(emoji(character), (x + 1, y + 2), emoji(character))
    else:
        family = "WenQuanYi Micro Hei" if cell_len(character) > 1 else "DejaVu Sans Mono"
        face = font(f"{family}:bold" if style.bold else family)
        draw.text(((x + right + 1) / 2, y + 19), character, ink, face, anchor="ms")


def render(panes: list[tuple[str, int]], rows: int) -> Image.Image:
    """Captures with their widths, side by side."""
    console = Console()
    screens = [(Text.from_ansi(capture).split("\n", allow_blank=True), width) for capture, width in panes]
    paper = colours(screens[-1][0][0].get_style_at_offset(console, 0), PAPER)[1]
    columns = sum(width + 1 for _, width in screens) - 1
    image = Image.new("RGB", (columns * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN), paper)
    draw, left = ImageDraw.Draw(image), MARGIN
    for lines, width in screens:
        for row, line in enumerate(lines[:rows]):
            x = left
            for segment in line.render(console):
                for character in segment.text:
                    draw_cell(image, x, MARGIN + row * HEIGHT, character, segment.style or Style(), paper)
                    x += WIDTH * cell_len(character)
        if left > MARGIN:
            draw.line(
                (left - WIDTH // 2, MARGIN, left - WIDTH // 2, image.height - MARGIN), blend(paper, INK, 0.3)
            )
        left += (width + 1) * WIDTH
    return image
