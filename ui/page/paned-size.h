/* Remembers, in a key of the settings, how much room the user gave a GtkPaned's end child. */
#pragma once

#include <gtk/gtk.h>

/* Stores the size after each drag of the handle. `key` must be static. */
void wpl_paned_watch_handle(GtkPaned *paned, const char *key);

/* Call it once, when the end child is first shown. While the key is 0, the child gets `percent` of
 * the room, and with 0 percent the least that it needs. */
void wpl_paned_restore_size(GtkPaned *paned, const char *key, int percent);
