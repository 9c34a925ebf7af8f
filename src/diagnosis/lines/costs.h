/* Adds up, by the user's line, the time that the evidence adds up by name. A report with no lines
 * has none of this. */
#pragma once

#include "diagnosis/ledger.h"
#include "diagnosis/lines/shares.h"

typedef struct {
  const WplCodeLine *line; /* NULL for none */
  int64_t ns;
} WplLineCost;

typedef struct WplLineCosts WplLineCosts;

/* The lines that it gives live as long as it does. */
WplLineCosts *wpl_line_costs_new(WplReport *report);
void wpl_line_costs_free(WplLineCosts *costs);

/* Hears of each share of the idle time, with the line that caused it. Of the part, only the span
 * and the culprit are set. */
typedef void (*WplCausedFunc)(const WplLineShare *share, const WplIdlePart *part, void *user_data);
void wpl_line_costs_listen(WplLineCosts *costs, WplCausedFunc listener, void *user_data);

/* The parts from now on lie in `span`, and count by `scale`. */
void wpl_line_costs_focus(WplLineCosts *costs, WplSpan span, WplScale scale);

/* Makes this the part in hand, and adds it to its idle cause. `gap` is nullable. */
void wpl_line_costs_take_part(WplLineCosts *costs, WplTrackId thread, const WplGap *gap,
                              const WplIdlePart *part);
/* The part in hand is a wait for the GPU. */
void wpl_line_costs_note_wait(WplLineCosts *costs);
/* The part in hand is idle only because of the last such wait. */
void wpl_line_costs_blame_wait(WplLineCosts *costs);
/* After the last part. It lets go of the events that it holds. */
void wpl_line_costs_finish(WplLineCosts *costs);

/* Adds all that `other` has added up. */
void wpl_line_costs_merge(WplLineCosts *costs, const WplLineCosts *other);

/* Of the idle time with the key's cause, name and range: the costliest line, if it holds a real
 * share of `whole`. `costs` is nullable. */
WplLineCost wpl_line_costs_of_cause(const WplLineCosts *costs, WplLedgerKey key, int64_t whole);
