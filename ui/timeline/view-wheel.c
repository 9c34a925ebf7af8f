/* The wheel, the touchpad and the pinch. */
#include "timeline/timeline-view-private.h"

#include <math.h>

/* What one notch of a wheel does. */
#define NOTCH_ZOOM 1.5
#define NOTCH_PAN 0.1
#define NOTCH_SCROLL 60
#define TOUCHPAD_PIXELS_PER_NOTCH 20.0
/* GTK's own scrolled windows move this much further than the touchpad says. */
#define TOUCHPAD_GAIN 2.5

static double position_at(WplTimelineView *self, double x)
{
  return CLAMP(wpl_timeline_position(self->timeline, x), 0, 1);
}

/* A notch is a jump, which a glide smooths. A touchpad is smooth already. */
static void steer(WplTimelineView *self, WplViewport view, gboolean by_notches)
{
  wpl_view_note_gesture(self);
  if (by_notches)
    wpl_view_glide_to(self, view);
  else
    wpl_view_move_to(self, view);
}

/* Rows lie on whole pixels, and a slow touchpad moves by less than one at a time. */
static void scroll_by(WplTimelineView *self, double pixels)
{
  pixels += self->fingers.scroll_left_over;
  self->fingers.scroll_left_over = pixels - round(pixels);
  wpl_view_scroll_to(self, self->timeline->scroll + round(pixels));
}

static gboolean on_scroll(WplTimelineView *self, double dx, double dy,
                          GtkEventControllerScroll *controller)
{
  const WplTimeline *timeline = self->timeline;
  GdkModifierType modifiers =
      gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(controller));
  gboolean by_notches = gtk_event_controller_scroll_get_unit(controller) == GDK_SCROLL_UNIT_WHEEL;
  if (modifiers & GDK_SHIFT_MASK) {
    dx += dy;
    dy = 0;
  }
  if (dy && ((modifiers & GDK_CONTROL_MASK) || self->pointer.y < WPL_HEADER_HEIGHT)) {
    double notches = by_notches ? dy : dy / TOUCHPAD_PIXELS_PER_NOTCH;
    double position =
        self->pointer.y < WPL_OVERVIEW_HEIGHT ? 0.5 : position_at(self, self->pointer.x);
    steer(self, wpl_viewport_zoom(self->motion.target, position, pow(NOTCH_ZOOM, -notches)),
          by_notches);
  } else if (fabs(dx) > fabs(dy)) {
    double share =
        by_notches ? NOTCH_PAN : TOUCHPAD_GAIN / wpl_timeline_tracks_area(timeline).width;
    steer(self, wpl_viewport_pan(self->motion.target, dx * share), by_notches);
  } else {
    scroll_by(self, dy * (by_notches ? NOTCH_SCROLL : TOUCHPAD_GAIN));
  }
  wpl_view_continue_drag(self);
  return GDK_EVENT_STOP;
}

static void on_pinch_begins(WplTimelineView *self, GdkEventSequence *sequence, GtkGesture *gesture)
{
  double y;
  gtk_gesture_get_bounding_box_center(gesture, &self->fingers.pinch_x, &y);
  self->fingers.pinched_view = self->motion.target;
  /* Or the first finger would go on as a drag or a click. */
  gtk_gesture_set_state(gesture, GTK_EVENT_SEQUENCE_CLAIMED);
}

/* The times under the fingers stay under them. */
static void on_pinch(WplTimelineView *self, GdkEventSequence *sequence, GtkGesture *gesture)
{
  const WplViewFingers *fingers = &self->fingers;
  double x, y, scale = gtk_gesture_zoom_get_scale_delta(GTK_GESTURE_ZOOM(gesture));
  if (!isfinite(scale) || scale <= 0 || !gtk_gesture_get_bounding_box_center(gesture, &x, &y))
    return;
  WplViewport view =
      wpl_viewport_zoom(fingers->pinched_view, position_at(self, fingers->pinch_x), scale);
  double share = (fingers->pinch_x - x) / wpl_timeline_tracks_area(self->timeline).width;
  steer(self, wpl_viewport_pan(view, share), FALSE);
}

void wpl_view_add_wheel(WplTimelineView *self)
{
  GtkEventController *scroll =
      gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES);
  g_signal_connect_swapped(scroll, "scroll", G_CALLBACK(on_scroll), self);
  gtk_widget_add_controller(GTK_WIDGET(self), scroll);

  GtkGesture *pinch = gtk_gesture_zoom_new();
  g_signal_connect_swapped(pinch, "begin", G_CALLBACK(on_pinch_begins), self);
  g_signal_connect_swapped(pinch, "update", G_CALLBACK(on_pinch), self);
  gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(pinch));
}
