"""The answers for real NCCL ranks, from their kept reports."""

import pytest
from job.jobs import analyze
from job.nccl_jobs import JOBS
from support.project import TESTS


def reports_of(case):
    return sorted((TESTS / "job/reports").glob(f"{case}-*.warpline"))


@pytest.mark.parametrize("case", JOBS)
def test_a_real_job(case):
    JOBS[case][1](reports_of(case))


def test_a_delay_is_followed_through_two_groups():
    chain = analyze("--summaries", *reports_of("groups"))["straggler"]["chain"]
    links = [(each["rank"], each["waits_for"], each["operation"]) for each in chain]
    assert links == [(0, 2, "all-reduce"), (2, 3, "all-gather")]
