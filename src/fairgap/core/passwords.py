"""Keep a database's password out of every message, report and command."""

import re

# A password may hold any character, so it runs to the last @.
_BEFORE_HOST = re.compile(r"(?<=://)([^:/?\s]*):(.*)@(?=[^@]*$)")
_IN_QUERY = re.compile(
    r"(?i)(?<=[?&;])\w*(?:password|pwd|passphrase|secret|token)\w*=([^&;\s]*)[&;]?"
)


def is_url(text: object) -> bool:
    return isinstance(text, str) and re.match(r"[A-Za-z][\w+.:-]+://", text) is not None


def without_password(word: str) -> str:
    """
    >>> without_password("postgresql://ann:p@s/s@db:5432/hr?sslmode=require&password=x")
    'postgresql://ann@db:5432/hr?sslmode=require'
    """
    if "://" not in word:
        return word
    return _BEFORE_HOST.sub(r"\1@", _IN_QUERY.sub("", word).rstrip("?&;"), count=1)


def passwords_in(url: str) -> list[str]:
    """As they are written. The one before the host comes first, even if it is empty."""
    before_host = _BEFORE_HOST.search(_IN_QUERY.sub("", url))
    return [before_host[2] if before_host else "", *_IN_QUERY.findall(url)]
