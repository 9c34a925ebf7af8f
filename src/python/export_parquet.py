"""What `warpline export -t parquet` runs. Being beside the module puts that on the path.

usage: export_parquet.py PROGRAM FOLDER keep|replace START END CLOSING_WORDS FILE…
"""

from __future__ import annotations

import signal
import sys
import warnings

from warpline import Report, WarplineError, WarplineWarning, _program
from warpline._parquet import write_views


def main(
    program: str, folder: str, mode: str, start: str, end: str, closing_words: str, *paths: str
) -> int | str:
    _program.chosen = program
    # The command has printed them.
    warnings.simplefilter("ignore", WarplineWarning)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        write_views(Report(paths), folder, mode == "replace", (int(start), int(end)))
    except FileExistsError as error:
        return f"warpline export: {error.filename}: {error.strerror}; --force replaces an export"
    except ImportError as error:
        return f"warpline export: {error}. WARPLINE_PYTHON names another Python."
    except OSError as error:
        return f"warpline export: {folder}: {error.strerror or error}"
    except WarplineError as error:
        return f"warpline export: {error}"
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(closing_words, end="")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
