"""Drives headless Chromium through a pair of pipes. It can resolve no host and opens only files."""

import base64
import json
import os
import subprocess

OPTIONS = [
    "--headless",
    "--remote-debugging-pipe",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-gpu",
    "--no-first-run",
    "--password-store=basic",
]
CONTROL = 2


class Browser:
    def __init__(self, folder):
        # Chromium's sandbox refuses to run as root, which CI's containers are.
        options = [*OPTIONS, f"--user-data-dir={folder}", *["--no-sandbox"][: os.geteuid() == 0]]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 <&- >&2', "sh", *options, "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "HOME": str(folder)},
        )
        self.unread, self.events, self.n_sent, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        """Chromium ends when its pipe does."""
        try:
            self.process.communicate(timeout=30)
        finally:
            self.process.kill()

    def _receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        self.n_sent += 1
        request = {"id": self.n_sent, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self._receive()):
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def wait_for(self, method):
        while not self.seen(method):
            self.events.append(self._receive())
        return self.seen(method)[0]

    def open(self, path, size=(1366, 768)):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        self.wait_for("Page.loadEventFired")

    @property
    def problems(self):
        """Exceptions, and what the console shows, such as a breach of the page's policy."""
        self.run("0")
        return self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded")

    def run(self, code):
        """Gives the value of `code`, once the page has handled all input and been painted."""
        frame = "new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))"
        self.call("Runtime.evaluate", expression=frame, awaitPromise=True)
        answer = self.call("Runtime.evaluate", expression=code, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector):
        return self.run(f"document.querySelector({selector!r}).textContent")

    def point(self, selector, across=0.5, down=None):
        """Scrolls to the element. `down` is in pixels, and the middle by default."""
        box = self.run(
            f"{{const found = document.querySelector({selector!r});"
            "found.scrollIntoView({block: 'nearest'}); found.getBoundingClientRect().toJSON()}"
        )
        return box["x"] + box["width"] * across, box["y"] + (down or box["height"] / 2)

    def mouse(self, kind, point, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=point[0], y=point[1], **more)

    def click(self, point, times=1):
        for count in range(1, times + 1):
            for kind in ("Pressed", "Released"):
                self.mouse(kind, point, button="left", clickCount=count)

    def drag(self, start, end):
        self.mouse("Pressed", start, button="left", clickCount=1)
        self.mouse("Moved", end, button="left", buttons=1)
        self.mouse("Released", end, button="left")

    def key(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def set_style(self, style):
        features = [{"name": "prefers-color-scheme", "value": style}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def picture(self):
        self.run("0")
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
