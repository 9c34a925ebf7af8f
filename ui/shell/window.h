/* A window: a header bar over tabs, each of which is the welcome page or a report.
 *
 * The current tab's own actions are offered as "page.NAME", so that the header bar, the menu and
 * the keys reach them wherever the focus is. */
#pragma once

#include <adwaita.h>

#define WPL_TYPE_WINDOW (wpl_window_get_type())
G_DECLARE_FINAL_TYPE(WplWindow, wpl_window, WPL, WINDOW, AdwApplicationWindow)

WplWindow *wpl_window_new(GtkApplication *application);

/* Opens them as one timeline, or goes to the tab that already shows them. */
void wpl_window_open_files(WplWindow *self, GFile **files, size_t n_files);
/* The same for what changed from run `a` to run `b`. */
void wpl_window_compare(WplWindow *self, const char *const *a, const char *const *b);

/* Does what closing their tabs would do, without asking. */
void wpl_window_leave_recordings(WplWindow *self);
