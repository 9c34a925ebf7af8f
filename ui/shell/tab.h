/* One tab. It shows the welcome page or a recording, or opens files in the background and then
 * shows their report or why they can't be opened.
 *
 * Signal: changed (), when what the getters return may have changed. */
#pragma once

#include "record/live-page.h"
#include "report/model.h"

#define WPL_TYPE_TAB (wpl_tab_get_type())
G_DECLARE_FINAL_TYPE(WplTab, wpl_tab, WPL, TAB, AdwBin)

GtkWidget *wpl_tab_new(void);

void wpl_tab_show_welcome(WplTab *self);
void wpl_tab_show_recording(WplTab *self, WplLivePage *page);
/* With `compared`, it shows what changed from `paths` to that. Else that is NULL. */
void wpl_tab_open(WplTab *self, const char *const *paths, const char *const *compared);
/* Shows a span of the first file's own times, now or once the files are open. */
void wpl_tab_zoom_to(WplTab *self, WplSpan span);
/* Opens the files again if they have been replaced since, or could not be opened. */
void wpl_tab_reload_if_changed(WplTab *self);
void wpl_tab_save_state(WplTab *self);

gboolean wpl_tab_shows(WplTab *self, const char *const *paths, const char *const *compared);
gboolean wpl_tab_is_welcome(WplTab *self);
gboolean wpl_tab_is_loading(WplTab *self);
/* Whether opening something else here would lose nothing. */
gboolean wpl_tab_is_vacant(WplTab *self);

const char *const *wpl_tab_get_paths(WplTab *self); /* NULL unless files were opened */
const char *wpl_tab_get_title(WplTab *self);
const char *wpl_tab_get_subtitle(WplTab *self);
GActionGroup *wpl_tab_get_actions(WplTab *self);  /* NULL without a report */
WplLivePage *wpl_tab_get_recording(WplTab *self); /* NULL unless it shows one */
/* The set-up that would repeat the run that it shows, or NULL. The caller frees it. */
GStrv wpl_tab_dup_setup(WplTab *self);
