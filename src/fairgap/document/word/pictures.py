"""Charts as pictures in a Word file."""

import io

from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text

from fairgap.document.charts.canvas import house_style
from fairgap.document.text import RIGHT_TO_LEFT
from fairgap.document.word.file import HEIGHT, WordFile

_DOTS_PER_INCH = 220
# A page must hold a chart's heading and guide too.
_TALLEST = HEIGHT - 120


def height_of(figure: Figure) -> float:
    return min(_TALLEST, 72 * figure.get_figheight())


def add_chart(file: WordFile, figure: Figure, description: str) -> None:
    with house_style():
        if not _can_be_lettered(figure):
            file.add("The chart is only in the HTML report, which can draw these names.", "Note")
            return
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    file.add_picture(png.getvalue(), height_of(figure), description)


def _can_be_lettered(figure: Figure) -> bool:
    """A picture has only Matplotlib's own font, in which other scripts would be empty boxes."""
    letters = "".join(text.get_text() for text in figure.findobj(Text)).replace("\n", "")
    font = get_font(findfont("DejaVu Sans"))
    has_glyphs = all(font.get_char_index(ord(letter)) for letter in set(letters))
    return has_glyphs and not RIGHT_TO_LEFT.search(letters)
