"""`masthead lights`."""

from typing import Annotated

import typer


def show_lights(
    length_m: Annotated[int, typer.Option(min=5, max=100, help="Of every vessel.")] = 30,
) -> None:
    """Print a chart of every status's lights, as SVG."""
    from masthead.outputs.diagrams import draw_chart

    print(draw_chart(length_m), end="")
