"""The `%%warpline` cell magic."""

from __future__ import annotations

import argparse
import ast
import shlex
from typing import Any, NoReturn

from IPython.core.error import UsageError

from warpline._capture import capture
from warpline._errors import WarplineError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage().strip()}")


def _compile(shell: Any, cell: str) -> tuple[Any, Any]:
    """The cell's statements, and the closing expression whose value a notebook shows."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source)
    tree = shell.transform_ast(shell.compile.ast_parse(source, name))
    shows_value = tree.body and isinstance(tree.body[-1], ast.Expr)
    last = ast.Expression(tree.body.pop().value) if shows_value else "None"
    return shell.compile(tree, name, "exec"), shell.compile(last, name, "eval")


def register(shell: Any) -> None:
    parser = _Parser(prog="%%warpline", add_help=False)
    parser.add_argument("-o", "--output", metavar="NAME")
    # `warpline profile` takes a value here, and its message about an existing report says so.
    parser.add_argument("-f", "--force", nargs="?", const="true", choices=("true", "false"))

    def warpline(line: str, cell: str) -> Any:
        """%%warpline [-o NAME] [-f]

        Records the cell into NAME.warpline, which -f may replace. It waits for the GPU, then shows
        times, findings, a zoomable timeline, and the top lines, operators and kernels.
        """
        options = parser.parse_args(shlex.split(line))
        statements, last = _compile(shell, cell)
        try:
            with capture(options.output, overwrite=options.force == "true"):
                exec(statements, shell.user_ns)
                return eval(last, shell.user_ns)
        except WarplineError as error:
            raise UsageError(str(error)) from None

    shell.register_magic_function(warpline, "cell")
