/* What "What if this were faster?" can be asked about. Subjects travel as floating variants, so
 * that a pane can ask through the action `page.what-if-about` without knowing who answers. */
#pragma once

#include "diagnosis/lines/whence.h"
#include "diagnosis/replay/what-if/changes.h"

#include <gtk/gtk.h>

/* The WplChangeSort, a title, and the names that wpl_changes_add_named() takes. */
#define WPL_SUBJECT_TYPE "(usas)"

/* `name` is what people call it. */
GVariant *wpl_subject_new(WplChangeSort sort, const char *name, const char *const *names,
                          size_t n_names);
GVariant *wpl_subject_of_line(const char *file, uint32_t line);
/* Of GVariant, from the narrowest: its kernel, operator, module and line, where it has them. */
GPtrArray *wpl_subjects_of(const WplWhence *whence);

void wpl_subject_ask(GtkWidget *widget, GVariant *subject);
