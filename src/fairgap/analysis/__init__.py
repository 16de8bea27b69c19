"""The steps that verbs share: reading, memberships, adjusted gaps, conclusions and verdicts."""
