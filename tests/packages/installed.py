"""Uses an installation as a user does, with nothing of the checkout in the environment."""

import json
import os
import subprocess
import sys

TRAIN = """import time
import warpline

def load_batch():
    time.sleep(0.02)

for step in range(5):
    load_batch()
print(warpline.__file__)
"""
SLEEP_LINE = 5


class Installation:
    def __init__(self, prefix, folder, enter=()):
        self.prefix, self.folder, self.enter = prefix, folder, enter
        kept = {name: text for name, text in os.environ.items() if name.startswith(("XDG", "LC"))}
        self.environment = kept | {"HOME": str(folder), "PATH": os.environ["PATH"]}

    def run(self, *words, check=True):
        path = "/usr/bin" if self.enter else self.environment["PATH"]
        result = subprocess.run(
            [*self.enter, "env", f"PATH={self.prefix}/bin:{path}", *map(str, words)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    def profile(self, *words):
        return self.run("warpline", "profile", "-o", "run", "-f", "true", *words)

    def rows(self, statement):
        result = self.run("warpline", "query", "-f", "json", "run.warpline", statement)
        return json.loads(result.stdout)

    def assert_profiles_python(self, *options):
        """Records a script, and reads its line back in each way. Gives what the capture printed."""
        (self.folder / "train.py").write_text(TRAIN)
        result = self.profile(*options, "python3", "train.py")
        assert result.stdout.startswith(f"{self.prefix}/")
        lines = self.rows("SELECT line FROM frames WHERE function = 'load_batch'")
        assert {"line": SLEEP_LINE} in lines
        assert json.loads(self.run("warpline", "analyze", "-f", "json", "run.warpline").stdout)
        self.run("warpline", "export", "-t", "html", "-f", "true", "run.warpline")
        assert "nanosleep" in (self.folder / "run.html").read_text()
        return result.stderr


def pip_install(prefix, *words):
    """Into a new environment. The tests' own pip does it, which saves installing one there."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", *words], check=True)
    return pip
