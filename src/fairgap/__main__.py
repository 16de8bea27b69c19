"""The process around the command. It imports little, so that an early Ctrl-C is caught too."""

import gc
import io
import os
import signal
import sys


def main() -> None:
    # Stopping by a signal unwinds the run, which removes its half-written files.
    stops = [signal.SIGTERM]
    # Windows has no hang-up, and under nohup it is meant to be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        stops.append(signal.SIGHUP)

    def stop(*_: object) -> None:
        # A closing terminal sends two, and the second must not cut the cleaning short.
        for number in stops:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in stops:
        signal.signal(number, stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Polars would read ever larger chunks of a CSV file ahead, up to a gigabyte in all.
    os.environ.setdefault("POLARS_CSV_CHUNK_SIZE", str(1 << 20))
    # OpenBLAS's idle threads would spin for a tenth of a second after each use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    try:
        from fairgap.cli.app import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        print("fairgap: interrupted", file=sys.stderr)
        status = 130
    for number in (signal.SIGINT, *stops):
        signal.signal(number, signal.SIG_IGN)
    # Python would search all that the libraries hold for garbage, only to exit.
    gc.freeze()
    sys.exit(status)


def windowed() -> None:
    """For a shortcut, which has no terminal. A file that is dropped on it is opened."""
    sys.argv.insert(1, "open")
    main()


if __name__ == "__main__":
    main()
