/* The context menu. It offers only what fits the place where it was opened. */
#include "timeline/timeline-view-private.h"

#include "base/i18n.h"

/* Owned by `menu`. */
static GMenu *add_section(GMenu *menu)
{
  g_autoptr(GMenu) section = g_menu_new();
  g_menu_append_section(menu, NULL, G_MENU_MODEL(section));
  return section;
}

static void add_item(GMenu *section, const char *label, const char *action)
{
  g_autofree char *name = g_strconcat("timeline.", action, NULL);
  g_autoptr(GMenuItem) item = g_menu_item_new(label, name);
  size_t n_shortcuts;
  const WplTimelineShortcut *shortcuts = wpl_timeline_view_shortcuts(&n_shortcuts);
  for (size_t i = 0; i < n_shortcuts; i++) {
    if (g_str_equal(shortcuts[i].action, action)) {
      g_auto(GStrv) accelerators = g_strsplit(shortcuts[i].accelerator, " ", 2);
      g_menu_item_set_attribute(item, "accel", "s", accelerators[0]);
    }
  }
  g_menu_append_item(section, item);
}

static void add_event_items(GMenu *menu, const WplTimeline *timeline)
{
  const WplTrack *track = wpl_pick_track(timeline->selection);
  GMenu *section = add_section(menu);
  if (wpl_track_is_launched(track) || wpl_timeline_cursor_is_apart(timeline))
    add_item(section, _("Show in _CPU Timeline"), "show-in-cpu");
  if (wpl_track_launches(track))
    add_item(section, _("Show in _GPU Timeline"), "show-in-gpu");
  if (track->type == WPL_TRACK_FLOWS) {
    add_item(section, _("Go to the Flow’s Pre_vious Step"), "show-in-cpu");
    add_item(section, _("Go to the Flow’s N_ext Step"), "show-in-gpu");
  }
  add_item(section, _("_Zoom to This Event"), "fit");
  add_item(section, _("_Box This Event"), "box-event");
  add_item(section, _("Copy the _Name"), "copy-name");
}

static void add_view_items(GMenu *menu, const WplTimeline *timeline)
{
  GMenu *section = add_section(menu);
  if (timeline->has_box) {
    add_item(section, _("Zoom to the Bo_x"), "zoom-to-box");
    add_item(section, _("_Remove the Box"), "clear-box");
  }
  add_item(section, _("Show the _Whole Run"), "zoom-all");
  add_item(section, _("_Undo the Zoom"), "undo-zoom");
  add_item(section, _("Add a Book_mark Here"), "add-bookmark");
}

static void add_row_items(GMenu *menu, const WplTrackRow *row, gboolean in_full)
{
  GMenu *section = add_section(menu);
  add_item(section, row->settings.pinned ? _("Un_pin This Row") : _("_Pin This Row"), "pin-row");
  add_item(section, _("_Hide This Row"), "hide-row");
  if (!in_full)
    return;
  if (wpl_row_can_fold(row))
    add_item(section, row->open ? _("_Collapse") : _("E_xpand"), "fold-row");
  section = add_section(menu);
  if (wpl_row_shown_sibling(row, -1))
    add_item(section, _("Move _Up"), "move-row-up");
  if (wpl_row_shown_sibling(row, 1))
    add_item(section, _("Move _Down"), "move-row-down");
  add_item(section, _("_Taller"), "grow-row");
  add_item(section, _("_Shorter"), "shrink-row");
}

static void add_tree_items(GMenu *menu, const WplRowTree *rows)
{
  GMenu *section = add_section(menu);
  add_item(section, _("_Expand All"), "expand-all");
  add_item(section, _("Collapse _All"), "collapse-all");
  if (rows->n_hidden)
    add_item(section, _("Sho_w Hidden Rows"), "unhide-rows");
  add_item(section, _("_Reset the Rows"), "reset-rows");
}

void wpl_view_open_menu(WplTimelineView *self, double x, double y, gboolean for_event)
{
  const WplTimeline *timeline = self->timeline;
  gboolean on_titles = x < wpl_timeline_tracks_area(timeline).x && !for_event;
  self->menu_time = y < WPL_OVERVIEW_HEIGHT ? wpl_timeline_overview_time(timeline, x)
                                            : wpl_timeline_time(timeline, x);
  g_autoptr(GMenu) menu = g_menu_new();
  if (for_event && timeline->selection.ref.lane)
    add_event_items(menu, timeline);
  if (!on_titles) {
    wpl_view_emit(self, WPL_VIEW_POPULATE_MENU, menu);
    add_view_items(menu, timeline);
  }
  if (timeline->current_row)
    add_row_items(menu, timeline->current_row, on_titles);
  if (on_titles || !timeline->rows->shown->len)
    add_tree_items(menu, timeline->rows);

  g_clear_pointer(&self->menu, gtk_widget_unparent);
  self->menu = gtk_popover_menu_new_from_model(G_MENU_MODEL(menu));
  gtk_widget_set_parent(self->menu, GTK_WIDGET(self));
  gtk_widget_set_halign(self->menu, GTK_ALIGN_START);
  gtk_popover_set_has_arrow(GTK_POPOVER(self->menu), FALSE);
  gtk_popover_set_pointing_to(GTK_POPOVER(self->menu), &(GdkRectangle){x, y, 1, 1});
  g_signal_connect_swapped(self->menu, "closed", G_CALLBACK(gtk_widget_grab_focus), self);
  gtk_popover_popup(GTK_POPOVER(self->menu));
  wpl_view_changed(self);
}
