from masthead.datasets.hull_types import collect_types, get_allowed_types


def test_coarse_label_expands_to_several_types():
    assert collect_types(["Vessel", "Bulk_Carrier", "dhow"]) == [
        "bulk cargo carrier",
        "dhow",
        "ore carrier",
    ]


def test_vessel_label_is_untyped_and_buoy_is_a_type():
    assert [get_allowed_types(label) for label in ("vessel", "buoy")] == [(), ("buoy",)]
