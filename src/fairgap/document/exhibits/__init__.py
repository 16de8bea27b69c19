"""The tables, charts and summaries that several verbs' pages share."""
