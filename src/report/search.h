/* Finds events by name. Chunks whose stored totals lack every wanted label are never read. */
#pragma once

#include "base/progress.h"
#include "report/report.h"

/* Whether `name`, which is valid UTF-8, holds a text that g_utf8_casefold() has folded. A text in
 * double quotes also stands for a whole name. */
gboolean wpl_name_holds(const char *name, const char *folded_text);

/* A set of labels. Adding or testing a label stands for all that share its base. */
typedef struct WplLabelSet WplLabelSet;

WplLabelSet *wpl_label_set_new(WplReport *report);
/* The labels whose name holds `text`, whatever its case. NULL if cancelled. */
WplLabelSet *wpl_label_set_new_matching(WplReport *report, const char *text,
                                        const WplProgress *progress);
WplLabelSet *wpl_label_set_ref(WplLabelSet *set);
void wpl_label_set_unref(WplLabelSet *set);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplLabelSet, wpl_label_set_unref)

void wpl_label_set_add(WplLabelSet *set, WplLabelId label);
gboolean wpl_label_set_has(const WplLabelSet *set, WplLabelId label);
WplReport *wpl_label_set_report(const WplLabelSet *set);

typedef struct {
  const WplLabelSet *labels;
  const WplLaneId *lanes;
  size_t n_lanes;
  const WplProgress *progress; /* a cancelled search finds nothing */
} WplSearch;

uint64_t wpl_search_count(const WplSearch *search);
/* The hits that come before the event `at`, which starts at `time`. */
uint64_t wpl_search_count_before(const WplSearch *search, int64_t time, WplEventRef at);

/* Hits are in order of start, lane and index. These give the hit just after or just before the
 * event `from`, which starts at `time`. With from.lane 0: the first that starts at or after `time`,
 * or the last that starts before it. The result's lane is 0 if there is none. */
WplEventRef wpl_search_next(const WplSearch *search, int64_t time, WplEventRef from);
WplEventRef wpl_search_previous(const WplSearch *search, int64_t time, WplEventRef from);

/* The longest hit that touches `span`; the earliest of equals. */
WplEventRef wpl_search_longest(const WplSearch *search, WplSpan span);
