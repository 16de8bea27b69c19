"""`fairgap open`."""

from importlib import import_module

from fairgap.cli.command import KEYWORDS
from fairgap.core.arguments import as_number


def open(table: str | None = None, /, *, port: int = 0, no_browser: bool = False) -> None:
    """Do a review in your browser. The data stay on this computer.

    ```
    fairgap open loans.xlsx
    ```

    Parameters
    ----------
    table
        A file to start with. It is read where it lies.
    port
        The port to listen on, at 127.0.0.1 only. By default, any free one.
    no_browser
        Only print the address.
    """
    from fairgap.web.server import serve

    # The verbs declare their keywords as they load, and a config file may hold any of them.
    import_module("fairgap.cli.verbs")
    serve(table, int(as_number(port, "--port", 0, 65_535)), not no_browser, KEYWORDS)
