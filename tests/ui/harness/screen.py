"""An X server of the tests' own, with a real pointer, keyboard and clipboard."""

import os
import subprocess


class Screen:
    def __init__(self, size=(1920, 1080)):
        self._start("Xvfb", "-screen", "0", f"{size[0]}x{size[1]}x24")

    def _start(self, *command, **options):
        reader, writer = os.pipe()
        self.server = subprocess.Popen(
            [*command, "-displayfd", str(writer), "-nolisten", "tcp", "-noreset"],
            pass_fds=[writer],
            stderr=subprocess.DEVNULL,
            **options,
        )
        os.close(writer)
        with os.fdopen(reader) as pipe:
            number = pipe.readline().strip()
        assert number, f"{command[0]} did not start"
        self.variables = {"DISPLAY": f":{number}", "GDK_BACKEND": "x11"}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.server.terminate()
        self.server.wait()

    def run(self, *command):
        return subprocess.run(
            list(map(str, command)),
            env=os.environ | self.variables,
            stdout=subprocess.PIPE,
            check=True,
            timeout=60,
        ).stdout

    def xdotool(self, *arguments):
        self.run("xdotool", *arguments)

    def clipboard(self):
        return self.run("xclip", "-selection", "clipboard", "-out").decode()

    def _grab(self, area, output):
        x, y, width, height = map(round, area)
        crop = ["-crop", f"{width}x{height}+{x}+{y}", "+repage"]
        return self.run(
            "import", "-silent", "-window", "root", *crop, "-strip", "-depth", 8, output
        )

    def save_picture(self, path, area):
        self._grab(area, f"png24:{path}")

    def pixels(self, area):
        """Red, green and blue bytes."""
        return self._grab(area, "rgb:-")
