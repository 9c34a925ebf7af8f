/* Chooses a statistics report from a menu that shows them all at once, by topic. Those that have
 * nothing to say of the run are left out until the user asks for them.
 *
 * Signal: changed (). */
#pragma once

#include "analysis/stats.h"

#include <adwaita.h>

#define WPL_TYPE_REPORT_MENU (wpl_report_menu_get_type())
G_DECLARE_FINAL_TYPE(WplReportMenu, wpl_report_menu, WPL, REPORT_MENU, AdwBin)

/* Call it once. It chooses the report named `wanted`, which is nullable, or the first that applies.
 */
void wpl_report_menu_fill(WplReportMenu *self, WplReport *report, const char *wanted);

const WplStatsReport *wpl_report_menu_get_chosen(WplReportMenu *self);
