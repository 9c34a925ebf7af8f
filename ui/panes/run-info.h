/* A report's run information, in words for people. */
#pragma once

#include "report/report.h"

#include <gtk/gtk.h>

/* Adds a line for each of the part's keys to a grid of wpl_facts_append(). */
void wpl_run_info_add(GtkGrid *facts, WplReport *report, const WplPart *part);
