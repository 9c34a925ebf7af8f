"""Times and places in the view of a window's timeline."""

from ui.harness.window import point_of


def events(window, path, name=""):
    return [event for event in window.timeline.events if event.row == path and name in event.name]


def length(window):
    start, end = window.timeline.view
    return end - start


def time_at(window, point):
    tracks = window.timeline.tracks_area
    return window.timeline.view[0] + length(window) * (point[0] - tracks.x) / tracks.width


def pixel(window):
    """In nanoseconds."""
    return length(window) / window.timeline.tracks_area.width


def moved(point, dx=0, dy=0):
    x, y = point_of(point)
    return (x + dx, y + dy)
