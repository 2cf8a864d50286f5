"""Maps each dataset's labels to the hull types that Masthead reports."""

from collections.abc import Iterable

UNTYPED = "vessel"

_COARSE_LABELS = {
    "cargo ship": ("ore carrier", "bulk cargo carrier", "general cargo ship", "container ship"),
    "bulk carrier": ("ore carrier", "bulk cargo carrier"),
    "cruise ship": ("passenger ship",),
}


def get_allowed_types(label: str) -> tuple[str, ...]:
    """Return the hull types that `label` may stand for, or none if it does not specify a type."""
    normalized = normalize_label(label)
    return () if normalized == UNTYPED else _COARSE_LABELS.get(normalized, (label,))


def collect_types(labels: Iterable[str]) -> list[str]:
    """Return the sorted union of the hull types that `labels` allow."""
    return sorted({hull_type for label in labels for hull_type in get_allowed_types(label)})


def normalize_label(label: str) -> str:
    """Return `label` case-folded and with single spaces, so Ore_Carrier equals ore carrier."""
    return " ".join(label.casefold().replace("_", " ").replace("-", " ").split())


def get_matching_names(label: str) -> set[str]:
    """Return the normalized class names that count as a correct prediction of `label`.

    The set is empty if `label` does not specify a type.
    """
    normalized = normalize_label(label)
    hull_types = get_allowed_types(normalized)
    return {normalized, *hull_types} if hull_types else set()
