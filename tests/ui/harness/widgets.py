"""What the probe saw at one moment. All positions are on the screen."""

from functools import cached_property
from typing import NamedTuple


class Area(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def at(self, across=0.5, down=0.5):
        """A point, by its shares of the width and the height."""
        return (self.x + self.width * across, self.y + self.height * down)


class Record(dict):
    """A dictionary whose keys are attributes too. An absent one is None."""

    __getattr__ = dict.get


def _described(value, origin, key=""):
    """Turns the timeline's dictionaries into Records, and its rectangles into Areas."""
    if isinstance(value, dict):
        return Record({name: _described(item, origin, name) for name, item in value.items()})
    if not isinstance(value, list):
        return value
    is_rectangle = len(value) == 4 and all(isinstance(item, int | float) for item in value)
    if is_rectangle:
        return Area(value[0] + origin[0], value[1] + origin[1], *value[2:])
    return [_described(item, origin, key) for item in value]


class Widget:
    """`flags` has its style classes and: active, checked, disabled, focusable, focused, selected,
    and named (for assistive technology). `id` is from its template."""

    def __init__(self, seen, origin=(0, 0)):
        self._seen, self._origin = seen, seen.get("origin", origin)
        self.type, self.id, self.xid = seen.get("type"), seen.get("id"), seen.get("xid")
        self.text, self.tooltip = seen.get("text"), seen.get("tooltip")
        self.description = seen.get("description")
        self.flags = set(seen.get("flags", ()))
        self.children = [Widget(child, self._origin) for child in seen["children"]]

    # Most of what is seen is never asked for.
    @cached_property
    def area(self):
        return _described(self._seen.get("area"), self._origin)

    @cached_property
    def timeline(self):
        return _described(self._seen.get("timeline"), self._origin)

    @property
    def is_settled(self):
        """Of a timeline's view: it has nothing left to load."""
        return self._seen["timeline"].get("settled")

    def __repr__(self):
        return f"<{self.type} id={self.id} text={self.text!r} {self.area}>"

    def walk(self):
        waiting = [self]
        while waiting:
            yield (widget := waiting.pop())
            waiting += reversed(widget.children)

    def all(self, text=None, *, flag=None, **attributes):
        """This widget and those in it, by text, a flag, and any of type, id and tooltip."""
        if text is not None:
            attributes["text"] = text
        found = [widget for widget in self.walk() if flag is None or flag in widget.flags]
        for name, value in attributes.items():
            found = [widget for widget in found if getattr(widget, name) == value]
        return found

    def find(self, *text, **attributes):
        """The first of all(), which must be there."""
        found = self.all(*text, **attributes)
        assert found, f"no widget {text} {attributes} among {self.texts}"
        return found[0]

    @property
    def texts(self):
        return [widget.text for widget in self.walk() if widget.text]

    @property
    def lines(self):
        """The lines in sight of the table in this widget, from the top."""
        return sorted(self.all(type="WplGridLine"), key=lambda line: line.area.y)

    @property
    def rows(self):
        """Those lines as dictionaries, by column title."""
        titles = self.find(type="WplGridHeader").all(type="GtkLabel")
        names = [title.text.rstrip(" ↑↓") for title in titles]
        return [dict(zip(names, line.text.split("\t"), strict=False)) for line in self.lines]
