import os
import sys

import pytest
from support.project import PYTHON_MODULE, WARPLINE, warpline


@pytest.fixture
def api(monkeypatch):
    """The module, which finds this build's program."""
    monkeypatch.syspath_prepend(PYTHON_MODULE)
    monkeypatch.setenv("PYTHONPATH", str(PYTHON_MODULE))
    monkeypatch.setenv("PATH", str(WARPLINE.parent), prepend=os.pathsep)
    return __import__("warpline")


@pytest.fixture(scope="module", autouse=True)
def private_jupyter(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("jupyter")))
        patch.setenv("JUPYTER_PLATFORM_DIRS", "1")
        yield


@pytest.fixture(scope="module")
def notebook(private_jupyter, tmp_path_factory):
    pytest.importorskip("ipykernel")
    from .kernel import Notebook

    warpline("jupyter", "--python", sys.executable, "--", "--osrt-threshold=2000")
    opened = Notebook("warpline", tmp_path_factory.mktemp("100% <notes>"))
    yield opened
    opened.close()
    assert opened.manager.has_kernel is False
    assert warpline("sessions", "list", "-p", "false").stdout == ""
