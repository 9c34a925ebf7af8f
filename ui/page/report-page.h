/* A report on screen: the timeline, with the search bar above, the details beside and the panes
 * below. Panes are made when they are first shown. */
#pragma once

#include "report/report.h"

#include <adwaita.h>

#define WPL_TYPE_REPORT_PAGE (wpl_report_page_get_type())
G_DECLARE_FINAL_TYPE(WplReportPage, wpl_report_page, WPL, REPORT_PAGE, AdwBin)

GtkWidget *wpl_report_page_new(WplReport *report, const char *title);

/* For the window to offer as "page.NAME". */
GActionGroup *wpl_report_page_get_actions(WplReportPage *self);

/* `span` is in the own times of the report's file at `path`. */
void wpl_report_page_zoom_to(WplReportPage *self, const char *path, WplSpan span);

void wpl_report_page_save_state(WplReportPage *self);
