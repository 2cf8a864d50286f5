"""`masthead models`."""

import json

from masthead.cli.options import Json


def list_models(as_json: Json = False) -> None:
    """List the shipped models. With --json, print each model's full metadata."""
    from masthead.inference.metadata import ModelMetadata
    from masthead.inference.registry import list_shipped_models

    entries = [
        {
            "name": name,
            "bytes": path.stat().st_size,
            **ModelMetadata.read_sidecar(path).model_dump(),
        }
        for name, path in list_shipped_models().items()
    ]
    if as_json:
        print(json.dumps(entries, indent=1))
        return
    row_format = "{:<17}{:<12}{:<11}{:>11}{:>8}{:>6}"
    print(row_format.format("Name", "Job", "Precision", "Parameters", "GFLOPs", "MB"))
    for model in entries:
        sizes = f"{model['parameters']:,}", f"{model['gflops']:.3g}", f"{model['bytes'] / 1e6:.1f}"
        print(row_format.format(model["name"], model["job"], model["precision"], *sizes))
