/* What the exporters share. export.c opens the output and gives it its name. */
#pragma once

#include "formats/export.h"
#include "formats/text-output.h"

typedef struct {
  WplReport *report;
  WplSpan span;
  const WplProgress *progress;
  const char *path; /* to name in errors */
  const WplTableChoices *choices;
  uint64_t n_visited;
  GError *error; /* the first; once it is set, walks do nothing */
} WplExportJob;

typedef struct {
  const WplEvent *event;
  const WplLabel *label;
  const WplTrack *track;
  WplLaneId lane;
  int64_t id; /* of report/event-id.h */
} WplExportItem;

typedef void (*WplExportFunc)(const WplExportItem *item, void *user_data);

/* Visits the events of `lanes` (of WplLaneId) that touch the job's span, by start time. */
void wpl_export_walk(WplExportJob *job, const GArray *lanes, WplExportFunc visit, void *user_data);
/* The same for the whole report. */
void wpl_export_walk_all(WplExportJob *job, WplExportFunc visit, void *user_data);

/* Gives out numbers from `min` to `max`: the one that is wanted if it is still free, else another.
 */
typedef struct {
  GHashTable *used;
  int64_t min, max, next;
} WplNumbering;

WplNumbering wpl_numbering_new(int64_t min, int64_t max);
void wpl_numbering_clear(WplNumbering *numbering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplNumbering, wpl_numbering_clear)
int64_t wpl_numbering_take(WplNumbering *numbering, int64_t wanted);

void wpl_export_csv(WplExportJob *job, WplTextOutput *output);
void wpl_export_chrome(WplExportJob *job, WplTextOutput *output);
void wpl_export_nsys(WplExportJob *job, const char *staging_path);
