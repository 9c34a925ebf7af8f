#include "semantics/operators/forwards.h"

#include "base/bisect.h"
#include "report/cursor.h"
#include "report/vocabulary.h"
#include "semantics/names.h"

/* Arguments of an operator, as PyTorch's traces name them. */
#define ARG_FORWARD_THREAD "Fwd thread id"
#define ARG_OWN_THREAD "Own thread id"
/* In the name of a range of emit_nvtx(). */
#define SEQUENCE_MARK ", seq = "

/* The horizon doubles at most so often. */
#define MAX_WIDENINGS 8

typedef struct {
  int64_t sequence, start;
  int64_t own_thread; /* PyTorch's number for the thread; -1 where unknown */
  WplEventRef ref;
} Forward;

struct WplForwards {
  WplReport *report;
  WplSpan horizon;
  int n_widenings;
  GHashTable *by_owner; /* by process and kind: an array of Forward, by sequence number and start */
};

WplForwards *wpl_forwards_new(WplReport *report, WplSpan horizon)
{
  WplForwards *index = g_new(WplForwards, 1);
  *index = (WplForwards){report, horizon, 0,
                         g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
  return index;
}

void wpl_forwards_free(WplForwards *index)
{
  g_hash_table_unref(index->by_owner);
  g_free(index);
}

static int compare_forwards(const void *first, const void *second)
{
  const Forward *a = first, *b = second;
  if (a->sequence != b->sequence)
    return a->sequence < b->sequence ? -1 : 1;
  if (a->start != b->start)
    return a->start < b->start ? -1 : 1;
  return (a->ref.lane > b->ref.lane) - (a->ref.lane < b->ref.lane);
}

WplAutogradNumbers wpl_autograd_numbers(WplReport *report, const WplEvent *range)
{
  const WplLabel *label = wpl_report_label(report, range->label);
  if (label->kind == WPL_KIND_OPERATOR) {
    g_autofree WplArgs *args = wpl_report_args(report, range->args);
    return (WplAutogradNumbers){
        label->kind,
        range->amount > 0 ? range->amount - 1 : wpl_args_int(args, WPL_ARG_SEQUENCE, -1),
        wpl_args_int(args, ARG_FORWARD_THREAD, 0), wpl_args_int(args, ARG_OWN_THREAD, -1)};
  }
  const char *mark = label->name + wpl_operator_length(label);
  return (WplAutogradNumbers){label->kind,
                              g_str_has_prefix(mark, SEQUENCE_MARK)
                                  ? g_ascii_strtoll(mark + strlen(SEQUENCE_MARK), NULL, 10)
                                  : -1,
                              0, -1};
}

static const GArray *get_forwards(WplForwards *index, WplTrackId process, WplKind kind)
{
  void *key = GSIZE_TO_POINTER(2 * (size_t)process + (kind == WPL_KIND_OPERATOR));
  GArray *forwards = g_hash_table_lookup(index->by_owner, key);
  if (forwards)
    return forwards;
  forwards = g_array_new(FALSE, FALSE, sizeof(Forward));
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(index->report, process, WPL_KIND_BIT(kind), lanes);
  for (guint i = 0; i < lanes->len; i++) {
    g_auto(WplCursor) cursor =
        wpl_cursor_open(index->report, g_array_index(lanes, WplLaneId, i), index->horizon);
    for (const WplEvent *event; (event = wpl_cursor_next(&cursor));) {
      WplAutogradNumbers numbers = wpl_autograd_numbers(index->report, event);
      Forward forward = {numbers.sequence, event->start, numbers.own_thread,
                         wpl_cursor_ref(&cursor)};
      if (numbers.sequence >= 0 && numbers.forward_thread == 0)
        g_array_append_val(forwards, forward);
    }
  }
  g_array_sort(forwards, compare_forwards);
  g_hash_table_insert(index->by_owner, key, forwards);
  return forwards;
}

/* Numbers rise, so a lower one than any in the horizon was given before that. */
static const GArray *reach_forwards(WplForwards *index, WplTrackId process,
                                    WplAutogradNumbers backward)
{
  int64_t first = wpl_report_span(index->report).start;
  for (WplSpan *horizon = &index->horizon;; index->n_widenings++) {
    const GArray *forwards = get_forwards(index, process, backward.kind);
    if (backward.sequence < 0 || horizon->start <= first || index->n_widenings == MAX_WIDENINGS ||
        (forwards->len > 0 && g_array_index(forwards, Forward, 0).sequence <= backward.sequence))
      return forwards;
    horizon->start -= MIN(horizon->start - first, MIN(horizon->end, WPL_MAX_TIME) - horizon->start);
    g_hash_table_remove_all(index->by_owner);
  }
}

/* An operator that makes no node of the graph leaves its number to the next, so the last one with
 * the number made the node. Each thread counts for itself. */
WplEventRef wpl_forwards_find(WplForwards *index, WplTrackId process, WplAutogradNumbers backward,
                              int64_t before)
{
  int64_t sequence = backward.sequence, thread = backward.forward_thread;
  const GArray *forwards = reach_forwards(index, process, backward);
  const Forward *all = (const Forward *)(void *)forwards->data, *found = NULL;
  for (size_t at = WPL_FIRST_WHERE(i, 0, forwards->len, all[i].sequence >= sequence);
       at < forwards->len && all[at].sequence == sequence && all[at].start < before; at++) {
    if (all[at].own_thread >= 0 && all[at].own_thread != thread)
      continue;
    if (found && wpl_lane_track(index->report, found->ref.lane) !=
                     wpl_lane_track(index->report, all[at].ref.lane))
      return (WplEventRef){0};
    found = &all[at];
  }
  return found ? found->ref : (WplEventRef){0};
}
