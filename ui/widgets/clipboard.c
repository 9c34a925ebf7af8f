#include "widgets/clipboard.h"

/* GTK serializes a string through a converter that it closes synchronously, on the main thread.
 * Closing waits for the other program to take each piece, which only that thread could hear of.
 * Bytes need no converter. */
void wpl_clipboard_set_text(GtkWidget *widget, const char *text)
{
  char *valid = g_utf8_make_valid(text, -1);
  g_autoptr(GBytes) bytes = g_bytes_new_take(valid, strlen(valid));
  GdkContentProvider *forms[] = {
      gdk_content_provider_new_for_bytes("text/plain;charset=utf-8", bytes),
      gdk_content_provider_new_for_bytes("text/plain", bytes),
  };
  g_autoptr(GdkContentProvider) content =
      gdk_content_provider_new_union(forms, G_N_ELEMENTS(forms));
  gdk_clipboard_set_content(gtk_widget_get_clipboard(widget), content);
}
