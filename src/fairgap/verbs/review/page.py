"""A review's document."""

from fairgap.document.document import Document
from fairgap.verbs.review.result import ReviewResult


def describe(result: ReviewResult) -> Document:
    return next(iter(result.analyses.values())).document()
