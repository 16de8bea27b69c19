"""Run a review and write its files. It runs in a worker of its own."""

from functools import partial
from pathlib import Path

from fairgap.core.progress import working
from fairgap.core.settings import Settings, as_labels
from fairgap.document import html
from fairgap.document.word.layout import word_file
from fairgap.document.workbook import workbook
from fairgap.verbs.review.options import ReviewOptions
from fairgap.verbs.review.run import review_into
from fairgap.web.offered import flags_of
from fairgap.web.runs import PAGE, VIEW, WORD, WORKBOOK


def review(table: str, keywords: Settings, folder: Path) -> str:
    """Returns the command that repeats it."""
    result = review_into(folder, table, ReviewOptions.from_keywords(keywords))
    with working("Writing the document"):
        document = result.document()
        reword = partial(as_labels, flags=flags_of(result.job))
        page, view = html.page_and_view(document, reword)
        files = {PAGE: page.encode(), VIEW: view.encode()}
        files |= {WORD: word_file(document), WORKBOOK: workbook(document)}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return result.provenance.command
