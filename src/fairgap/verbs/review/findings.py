"""What a review found, in sentences."""

from fairgap.core.findings import Finding
from fairgap.verbs.review.result import ReviewResult


def review_findings(result: ReviewResult) -> tuple[Finding, ...]:
    return tuple(report.document().result.findings[0] for report in result.analyses.values())
