/* Which ranges and which operator surround a moment on a thread, and which GPU work a range holds.
 * report/open-ranges.h has the rules; wpl_links_ranges() applies them to a single event. */
#pragma once

#include "report/links.h"
#include "semantics/names.h"

/* What an event is put down to. */
#define WPL_RANGES_CONTEXT (WPL_RANGES_BORROWED | WPL_RANGES_PHASES)

/* Follows one thread through time, and belongs to one thread of ours. */
typedef struct {
  WplOpenRanges *open;
  /* The range to name: the innermost NVTX range, or the outermost operator inside that. */
  const WplName *name; /* NULL with none */
  WplEventRef ref;
  WplBehaviour behaviour; /* of the innermost of the thread's own that has any */

  /* private */
  WplLexicon *lexicon;
} WplContext;

/* `lender` is wpl_links_main_thread(), or 0 to borrow from no thread. */
static inline WplContext wpl_context_open(WplLexicon *lexicon, WplTrackId thread, WplTrackId lender)
{
  return (WplContext){wpl_open_ranges_new(lexicon->report, thread, lender), .lexicon = lexicon};
}

static inline void wpl_context_clear(WplContext *context)
{
  wpl_open_ranges_free(context->open);
}

/* The slow path of wpl_context_at(). */
void wpl_context_move(WplContext *context, int64_t time);

static inline const WplContext *wpl_context_at(WplContext *context, int64_t time)
{
  if (time >= context->open->valid.end || time < context->open->valid.start)
    wpl_context_move(context, time);
  return context;
}

/* Whether the call is within a range or an operator of its own thread whose name `is_range` takes.
 */
gboolean wpl_call_is_within(WplLinks *links, const WplFound *call,
                            gboolean (*is_range)(const char *name));

/* Calls `visit` for the GPU work launched within the range `range` on `lane`, borrowed launches
 * included, launch by launch. An unfinished range has none. Stops, returning FALSE, when `visit`
 * does. */
typedef gboolean (*WplFoundFunc)(const WplFound *found, void *user_data);
gboolean wpl_range_work(WplLinks *links, WplLaneId lane, const WplEvent *range, WplFoundFunc visit,
                        void *user_data);
