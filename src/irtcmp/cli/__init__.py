"""The command line: a module per command, each importing what it needs only when it runs."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from irtcmp.errors import InputError, printable

COMMANDS = (
    "init",
    "check",
    "compare",
    "study",
    "simulate",
    "calibrate",
    "score",
    "plugins",
    "schema",
)
"""Each names a module here, and its function, which may return an exit status."""

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main() -> None:
    """The `irtcmp` program."""
    for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR"):  # Threads are for --jobs to give.
        os.environ[f"{library}_NUM_THREADS"] = "1"
    gc.set_threshold(50_000)  # Most objects come from imports, and stay.
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    if status == INTERRUPTED:
        os._exit(status)  # Without waiting for a thread that is deep in compiled code.
    gc.freeze()  # Nothing needs collecting on the way out.
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Carry out a command line, and give its exit status."""
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _complain(f"error: {error}", BAD_INPUT)
    except KeyboardInterrupt:
        return _complain("Interrupted. What was finished is kept; run again to go on.", INTERRUPTED)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (OSError, MemoryError) as error:
        return _complain(f"error: {str(error) or 'out of memory'}", FAILED)
    return status


def _dispatch(arguments: Sequence[str]) -> int:
    from importlib.metadata import version

    from cyclopts import App, CycloptsError, Parameter

    app = App(
        name="irtcmp",
        help="Which item response model do your data support, and how sure is that answer?",
        version=lambda: version("irtcmp"),
        default_parameter=Parameter(negative=(), show_default=False),
        help_format="markdown",
    )
    for place, name in enumerate(COMMANDS):
        app.command(getattr(import_module(f"{__name__}.{name}"), name), sort_key=place)
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        error.verbose = False
        raise InputError(f"{error}\nSee `irtcmp --help`.") from None
    return command(*bound.args, **bound.kwargs) or 0


def _complain(message: str, status: int) -> int:
    print(printable(message), file=sys.stderr, flush=True)
    return status
