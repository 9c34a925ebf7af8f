#include "widgets/feedback.h"

#include "base/i18n.h"
#include "widgets/clipboard.h"

void wpl_toast(GtkWidget *widget, const char *text)
{
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  gtk_widget_activate_action(widget, "win.toast", "s", valid);
}

void wpl_copy_text(GtkWidget *widget, const char *text)
{
  wpl_clipboard_set_text(widget, text);
  wpl_toast(widget, _("Copied"));
}

void wpl_toast_saved(GtkWidget *widget, const char *path, const GError *error)
{
  if (error) {
    wpl_toast(widget, error->message);
    return;
  }
  g_autofree char *name = g_filename_display_basename(path);
  g_autofree char *message = g_strdup_printf(_("Saved %s"), name);
  wpl_toast(widget, message);
}
