"""An X server with a touchpad and a touchscreen, which Xvfb and xdotool lack.

Xorg's `inputtest` driver takes their events over sockets, as xf86-input-inputtest-protocol.h lays
them out. The server opens no real device.
"""

import socket
import struct

from ui.harness.screen import Screen

SIZE = (1600, 900)
CLIENT_VERSION, WAIT_FOR_SYNC, MOTION, TOUCH, PINCH = 0, 1, 2, 6, 7
TOUCH_BEGIN, TOUCH_UPDATE, TOUCH_END = 18, 19, 20
PINCH_BEGIN, PINCH_UPDATE, PINCH_END = 27, 28, 29
TOUCH_AXIS_MAX = 0xFFFF
SCROLL_PER_NOTCH = 120
STEPS = 8

CONFIGURATION = """
Section "ServerFlags"
  Option "AutoAddDevices" "false"
  Option "AutoAddGPU" "false"
EndSection
Section "Module"
  Disable "glx"
EndSection
Section "Device"
  Identifier "card"
  Driver "dummy"
  VideoRam 16384
EndSection
Section "Monitor"
  Identifier "monitor"
  HorizSync 5-200
  VertRefresh 5-200
  Modeline "panel" 108 1600 1624 1704 1800 900 901 904 1000
EndSection
Section "Screen"
  Identifier "screen"
  Device "card"
  Monitor "monitor"
  DefaultDepth 24
  SubSection "Display"
    Modes "panel"
  EndSubSection
EndSection
Section "InputDevice"
  Identifier "touchpad"
  Driver "inputtest"
  Option "DeviceType" "PointerGesture"
  Option "SocketPath" "touchpad"
EndSection
Section "InputDevice"
  Identifier "touchscreen"
  Driver "inputtest"
  Option "DeviceType" "Touch"
  Option "SocketPath" "touchscreen"
EndSection
Section "ServerLayout"
  Identifier "laptop"
  Screen "screen"
  InputDevice "touchpad" "CorePointer"
  InputDevice "touchscreen" "SendCoreEvents"
EndSection
"""


def valuators(values):
    """`values` maps an axis to its value."""
    mask = sum(1 << axis for axis in values).to_bytes(8, "little")
    return struct.pack("I8s128d", 0, mask, *(values.get(axis, 0) for axis in range(128)))


class Device:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect(str(path))
        self._write(CLIENT_VERSION, struct.pack("HH", 1, 1))
        self.socket.recv(12, socket.MSG_WAITALL)

    def _write(self, kind, body=b""):
        self.socket.sendall(struct.pack("II", 8 + len(body), kind) + body)

    def send(self, kind, body):
        """Returns once the server has handled it."""
        self._write(kind, body)
        self._write(WAIT_FOR_SYNC)
        self.socket.recv(8, socket.MSG_WAITALL)


class Laptop(Screen):
    def __init__(self, folder):
        (folder / "xorg.conf").write_text(CONFIGURATION)
        # Not the `Xorg` on the PATH, which may be a wrapper that wants a console.
        files = ["-config", "xorg.conf", "-configdir", ".", "-logfile", "log"]
        self._start("/usr/lib/xorg/Xorg", *files, "-novtswitch", "-sharevts", cwd=folder)
        self.touchpad, self.touchscreen = (
            Device(folder / "touchpad"),
            Device(folder / "touchscreen"),
        )

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self.touchpad.socket.close()
        self.touchscreen.socket.close()

    def swipe(self, across=0, down=0):
        """Two fingers on the touchpad, as far as that many notches of a wheel."""
        step = {2: across * SCROLL_PER_NOTCH / STEPS, 3: down * SCROLL_PER_NOTCH / STEPS}
        for _ in range(STEPS):
            self.touchpad.send(MOTION, struct.pack("I4x", False) + valuators(step))

    def pinch(self, factor):
        """On the touchpad, at the pointer."""
        updates = [(PINCH_UPDATE, factor ** (i / STEPS)) for i in range(1, STEPS + 1)]
        for phase, scale in [(PINCH_BEGIN, 1), *updates, (PINCH_END, factor)]:
            self.touchpad.send(PINCH, struct.pack("HHI6d", phase, 2, 0, 0, 0, 0, 0, scale, 0))

    def touch(self, *strokes, before_lifting=lambda: None):
        """A finger on the screen for each pair of a first and a last point."""
        updates = [(TOUCH_UPDATE, i / STEPS) for i in range(1, STEPS + 1)]
        for phase, share in [(TOUCH_BEGIN, 0), *updates, (TOUCH_END, 1)]:
            if phase == TOUCH_END:
                before_lifting()
            for finger, (first, last) in enumerate(strokes, 1):
                point = {
                    axis: (a + (b - a) * share) * TOUCH_AXIS_MAX / SIZE[axis]
                    for axis, (a, b) in enumerate(zip(first, last, strict=True))
                }
                self.touchscreen.send(TOUCH, struct.pack("II", finger, phase) + valuators(point))
