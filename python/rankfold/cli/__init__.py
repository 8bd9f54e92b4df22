"""The ``rankfold`` command."""

import errno
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

import rankfold as rf
from rankfold._display import printable
from rankfold.cli.flags import with_flags
from rankfold.cli.output import check_outputs
from rankfold.cli.parser import build_parser


class _WithoutPandas:
    """Arrow imports pandas wherever it is installed, which takes longer than most commands."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the rankfold command does without pandas", name=name)


def run() -> int:
    """As `main`, for a process that does nothing else."""
    sys.meta_path.insert(0, _WithoutPandas())
    return main()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        given = build_parser().parse_args(arguments)
        check_outputs(given)
        with warnings.catch_warnings():
            warnings.simplefilter("always", rf.RatingsWarning)
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            getattr(import_module(f"rankfold.cli.{given.module}"), given.command)(given)
        sys.stdout.flush()
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        if not _is_closed_pipe(error):
            _report("error", _reason(error))
            return 1
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0


def _is_closed_pipe(error: Exception) -> bool:
    """Whether the reader, such as head, has all that it wants."""
    codes = (errno.EPIPE, errno.EINVAL) if os.name == "nt" else (errno.EPIPE,)
    return isinstance(error, OSError) and error.errno in codes and error.filename is None


def _reason(error: Exception) -> object:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return "out of memory" if isinstance(error, MemoryError) else error


def _report(kind: str, message: object) -> None:
    print(f"rankfold: {kind}: {printable(with_flags(str(message)))}", file=sys.stderr)
