/* The one way to put text on the clipboard. Don't use gdk_clipboard_set_text(): on X11, GTK 4.8
 * hangs for ever when another program pastes a few hundred kilobytes of such text. */
#pragma once

#include <gtk/gtk.h>

/* Invalid UTF-8 is replaced. */
void wpl_clipboard_set_text(GtkWidget *widget, const char *text);
