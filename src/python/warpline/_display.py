"""A result as text for a terminal and as HTML for a notebook."""

from __future__ import annotations

import tempfile
from html import escape
from pathlib import Path

from warpline._errors import WarplineError
from warpline._program import Command
from warpline._result import Result

TOP_KERNELS = 5
MAX_NAME_LENGTH = 70
FRAME_STYLE = "width:100%;height:640px;border:1px solid #8884;border-radius:6px;resize:vertical"


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{seconds:.0f} s" if seconds >= 999.5 else f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def _figures(result: Result) -> list[tuple[str, str]]:
    figures = [("Wall", result.wall_seconds), ("CPU", result.cpu_seconds)]
    figures.append(("GPU busy", result.gpu_seconds))
    if result.gpu_seconds and result.wait_seconds > result.wall_seconds / 100:
        figures.append(("Waited for the GPU at the end", result.wait_seconds))
    return [(title, _duration(seconds)) for title, seconds in figures]


def _kernel_rows(result: Result) -> list[tuple[str, str, str]]:
    def shorten(name: str) -> str:
        return name if len(name) <= MAX_NAME_LENGTH else name[: MAX_NAME_LENGTH - 1] + "…"

    return [
        (_duration(kernel.seconds), f"{kernel.count:,}", shorten(kernel.name))
        for kernel in result.kernels[:TOP_KERNELS]
    ]


def as_text(result: Result) -> str:
    lines = [" · ".join(f"{title} {figure}" for title, figure in _figures(result))]
    lines += [f"{time:>10} {count:>8} × {name}" for time, count, name in _kernel_rows(result)]
    for found in result.findings:
        lines.append(f"{found.rule}: {found.summary} {found.cure}")
        if found.gain_seconds:
            lines[-1] += f" That saves about {_duration(found.gain_seconds)} in all."
    lines += [f"Warning: {warning}" for warning in result.warnings]
    lines.append(f"Report: {result.path}")
    return "\n".join("".join(c if c.isprintable() else "\ufffd" for c in line) for line in lines)


def _page(report: Path) -> str:
    """The sandbox gives the page an origin of its own, so that it can't reach the notebook."""
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        try:
            Command(["export", "--include-source", f"--output={page}"], [str(report)]).output()
        except WarplineError as error:
            return f"<p>No page: {escape(str(error))}</p>"
        html = escape(page.read_text(encoding="utf-8"))
    return (
        f'<iframe title="Warpline" sandbox="allow-scripts" style="{FRAME_STYLE}" '
        f'srcdoc="{html}"></iframe>'
    )


def as_html(result: Result) -> str:
    parts = ['<div style="display:flex;flex-wrap:wrap;gap:.5em 2.5em;margin:.5em 0">']
    parts += [
        f'<div><small style="opacity:.7">{title}</small><br><big><b>{figure}</b></big></div>'
        for title, figure in _figures(result)
    ]
    parts.append("</div>")
    parts.append(_page(result.path))
    parts.append(f"<p>Report: <code>{escape(str(result.path))}</code></p>")
    return "\n".join(parts)
