"""Results as terminal text, HTML and figures."""
