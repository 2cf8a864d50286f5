import pytest

from masthead import Candidate, Contact, Report


@pytest.fixture
def build_lights_report():
    """A function that returns a report with a contact for each list of candidate statuses."""

    def build_lights_report(status_lists, lights=(), **contact_fields):
        unknown = {"view": None, "length": None, "making_way": None}
        contacts = [
            Contact(
                seen_by=["lights"],
                box=None,
                score=1,
                candidates=[Candidate(status=s, probability=0.5, **unknown) for s in statuses],
                **contact_fields,
            )
            for statuses in status_lists
        ]
        size = {"width": 100, "height": 100}
        return Report(source=None, frame=0, time_s=0, lights=[*lights], contacts=contacts, **size)

    return build_lights_report
