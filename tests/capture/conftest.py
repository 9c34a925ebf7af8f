import sys

import pytest
from support.project import TESTS

from capture.recording import PROGRAMS


def program(name):
    path = PROGRAMS / name
    return path if path.exists() else pytest.skip("built without the CUPTI and NVTX headers")


@pytest.fixture
def annotations():
    return program("annotations")


@pytest.fixture
def hazards():
    return program("hazards")


@pytest.fixture
def host_calls():
    return program("host-calls")


@pytest.fixture
def stand_in():
    return program("libcuda.so.1")


@pytest.fixture
def loop(stand_in):
    """The words that run programs/watched.py."""

    def words(marker, *rest):
        program = [sys.executable, TESTS / "capture/programs/watched.py", marker, stand_in, *rest]
        return ["-e", f"WARPLINE_CUPTI={stand_in}", *program]

    return words
