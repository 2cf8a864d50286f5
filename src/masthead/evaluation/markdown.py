"""Formats tables of results as Markdown."""

from collections.abc import Iterable, Sequence


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table of `rows` under `header`. Floats get one decimal; other cells use `str`."""
    return "\n".join([_format_row(header), "|" + "---|" * len(header), *map(_format_row, rows)])


def _format_row(cells: Sequence[object]) -> str:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "| " + " | ".join(text.replace("|", r"\|") for text in texts) + " |"
