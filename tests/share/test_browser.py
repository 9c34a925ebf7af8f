"""The page in headless Chromium, with real pointer and key events."""

import shutil

import pytest
from support.project import PYTHON_MODULE, WARPLINE
from support.traces import trace

from share.browser import CONTROL, Browser
from share.pages import ODD_NAMES, Page, odd_run

IDLE_ROW = 24 + 22 + 11


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with Browser(tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


def test_the_timeline_zooms_pans_and_shows_a_finding(browser, tmp_path):
    page = Page(tmp_path / "page.html", trace("train-slow-loader"))
    browser.open(page.path)
    whole = {"start": 0, "length": page.scenes["Typical step"]["length"]}

    def drawn():
        return browser.run("tracks.toDataURL()")

    assert browser.run("view") == whole
    before, point = drawn(), browser.point("#tracks", 0.7, IDLE_ROW)
    under_pointer = f"timeAt({point[0]} - tracks.getBoundingClientRect().x)"
    time = browser.run(under_pointer)
    browser.mouse("Wheel", point, deltaX=0, deltaY=-120, modifiers=CONTROL)
    zoomed = browser.run("view")
    assert zoomed["length"] < 0.7 * whole["length"] and drawn() != before
    assert browser.run(under_pointer) == pytest.approx(time, rel=0.01)
    browser.drag(point, (point[0] + 100, point[1]))
    assert 0 < browser.run("view.start") < zoomed["start"]
    browser.key("+")
    assert browser.run("view.length") == zoomed["length"] / 2
    browser.click(browser.point("#zoom-out"))
    assert browser.run("view.length") == zoomed["length"]
    browser.click(browser.point("#fit"))
    assert browser.run("view") == whole and drawn() == before

    browser.click(browser.point("[data-finding='1']"))
    assert browser.text("[aria-pressed=true]") == "Finding 1"
    point = browser.point("#tracks", 0.55, IDLE_ROW)
    browser.mouse("Moved", point)
    assert browser.text("#tip").startswith("Blocked: sem_clockwait in “data”")
    browser.click(point, times=2)
    start, end = page.scenes["Finding 1"]["mark"]
    assert browser.run("view.length") == pytest.approx(1.25 * (end - start), rel=0.05)

    slowest = page.scenes["Slowest step"]["step"]
    x, y = browser.point("#bars", 0)
    bar = (x + browser.run(f"BARS_LEFT + {slowest - 0.5} * barPitch()"), y)
    browser.mouse("Moved", bar)
    assert browser.text("#tip").startswith(f"Step {slowest}: ")
    browser.click(bar)
    assert browser.text("[aria-pressed=true]") == "Slowest step"

    light = drawn()
    browser.set_style("dark")
    assert drawn() != light
    browser.set_style("light")
    requests = [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")]
    assert requests == [page.path.as_uri()] and not browser.problems


def test_names_stay_text_and_other_scripts_are_refused(browser, tmp_path):
    page = Page(tmp_path / "page.html", odd_run(tmp_path / "run.json"))
    browser.open(page.path, size=(420, 800))
    browser.click(browser.point("[data-finding='1']"))
    browser.mouse("Moved", browser.point("#tracks", 0.62, IDLE_ROW))
    assert browser.text("#tip").startswith(f"CPU code in “{ODD_NAMES[0]}”")
    assert browser.run("document.documentElement.scrollWidth") <= 420
    assert browser.run("document.title") == "run.json · Warpline" and not browser.problems

    page.path.write_text(page.text.replace("<body>", "<body><script>document.title=1</script>"))
    browser.open(page.path)
    assert browser.run("document.title") == "run.json · Warpline"
    assert "Content Security Policy" in str(browser.problems)


def test_a_run_without_steps_is_drawn(browser, tmp_path, pytorch_trace):
    for events in ([], [("cpu_op", "aten::add", 10, 5)]):
        browser.open(Page(tmp_path / "page.html", pytorch_trace("run.json", events)).path)
        browser.click(browser.point("#zoom-in"))
        assert browser.text("#view").startswith("In view: ") and not browser.problems


def test_the_page_works_within_a_notebook(browser, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PYTHON_MODULE)
    monkeypatch.setenv("PATH", str(WARPLINE.parent), prepend=":")
    from warpline._display import as_html
    from warpline._result import Result

    output = as_html(Result(trace("lock")))
    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{output}", encoding="utf-8")
    browser.open(tmp_path / "cell.html")
    [frame] = [
        each
        for each in browser.call("Target.getTargets")["targetInfos"]
        if each["type"] == "iframe"
    ]
    outer = browser.session
    browser.session = browser.call(
        "Target.attachToTarget", targetId=frame["targetId"], flatten=True
    )
    try:
        assert browser.text("#view").startswith("In view: ") and browser.run("origin") == "null"
    finally:
        browser.session = outer
