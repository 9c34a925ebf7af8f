/* The warm-up can end only where a kernel runs for the first time, within the first third of all
 * kernels, or where one follows the loading of code, within the first half. It lasts at least until
 * the very first, and beyond that as far as the GPU is much more idle, kernel for kernel, than it
 * is afterwards. */
#include "semantics/steps/warm-up.h"

#include "report/cursor.h"
#include "report/vocabulary.h"
#include "semantics/name-totals.h"

#define MAX_WARM_UP_KERNELS 200000
#define IDLE_RATIO 3.0
#define MIN_GAIN_SHARE 0.01
/* Start-up has ended if no new kernel runs in the last of so many parts of the kernels' time. */
#define SETTLED_FRACTION 4

typedef struct {
  WplLexicon *lexicon;
  WplMerge *calls;
  const WplEvent *next; /* NULL at the end */
} Loads;

/* Whether code was loaded before `time`, and since the last question. */
static gboolean has_loaded(Loads *loads, int64_t time)
{
  gboolean loaded = FALSE;
  for (; loads->next && loads->next->end <= time; loads->next = wpl_merge_next(loads->calls, NULL))
    loaded |= wpl_lexicon_label(loads->lexicon, loads->next->label)->meaning.behaviour ==
              WPL_DOES_LOAD_CODE;
  return loaded;
}

static int64_t find_end(Loads *loads, const WplTrack *all, const WplTrack *kernels)
{
  WplLexicon *lexicon = loads->lexicon;
  int64_t length = all->span.end - all->span.start;
  int64_t all_idle = length - wpl_report_covered(lexicon->report, all->first_lane, all->span);
  int64_t end = kernels->span.start, idle = 0, reach = all->span.start;
  uint64_t n_before = 0, limit = MIN(kernels->n_events / 2, MAX_WARM_UP_KERNELS);
  double best = 0;
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  g_auto(WplCursor) cursor = wpl_cursor_open(lexicon->report, all->first_lane, WPL_SPAN_ALL);
  for (const WplEvent *work; n_before < limit && (work = wpl_cursor_next(&cursor));) {
    idle += work->start - reach;
    reach = work->end;
    const WplName *name = wpl_lexicon_label(lexicon, work->label);
    if (!(WPL_KIND_BIT(name->kind) & WPL_KINDS_COMPUTE))
      continue;
    gboolean is_new = n_before < kernels->n_events / 3 && g_hash_table_add(seen, (void *)name);
    if (has_loaded(loads, work->start) || is_new) {
      double later_rate = (double)(all_idle - idle) / (double)(kernels->n_events - n_before);
      double excess = (double)idle - IDLE_RATIO * later_rate * (double)n_before;
      double rest = (double)(all->span.end - work->start);
      if (n_before == 0 || excess > best + MIN_GAIN_SHARE * rest) {
        best = excess;
        end = work->start;
      }
    }
    n_before++;
  }
  return end;
}

static GArray *call_lanes(const WplReport *report, WplTrackId process)
{
  GArray *lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  if (process)
    wpl_report_collect_lanes(report, process, WPL_KIND_BIT(WPL_KIND_API), lanes);
  return lanes;
}

/* Memory is allocated before a program's first kernel, and rarely in a trace of its loop alone. */
gboolean wpl_starts_cold(WplLexicon *lexicon, WplTrackId gpu, WplTrackId process)
{
  const WplTrack *kernels = wpl_report_child(lexicon->report, gpu, WPL_TRACK_KERNELS);
  g_autoptr(GArray) lanes = call_lanes(lexicon->report, process);
  return kernels &&
         wpl_lanes_do(lexicon, lanes, (WplSpan){INT64_MIN, kernels->span.start}, WPL_DOES_ALLOCATE);
}

static gboolean ends_early(WplReport *report, WplTrackId process)
{
  const char *status = wpl_part_info(wpl_report_track_part(report, process), WPL_INFO_EXIT_STATUS);
  return (status && !g_str_equal(status, "0")) ||
         wpl_report_has_diagnostic(report, "target_killed") ||
         wpl_report_has_diagnostic(report, "capture_cut_off");
}

gboolean wpl_ends_in_start_up(WplLexicon *lexicon, WplTrackId gpu, WplTrackId process)
{
  WplReport *report = lexicon->report;
  const WplTrack *kernels = wpl_report_child(report, gpu, WPL_TRACK_KERNELS);
  if (!process || !kernels || kernels->n_events > MAX_WARM_UP_KERNELS ||
      !ends_early(report, process) || !wpl_starts_cold(lexicon, gpu, process))
    return FALSE;
  int64_t late = kernels->span.end - wpl_span_length(kernels->span) / SETTLED_FRACTION;
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  g_auto(WplCursor) cursor = wpl_cursor_open(report, kernels->first_lane, WPL_SPAN_ALL);
  for (const WplEvent *work; (work = wpl_cursor_next(&cursor));)
    if (g_hash_table_add(seen, GUINT_TO_POINTER(work->label)) && work->end > late)
      return TRUE;
  return FALSE;
}

int64_t wpl_warm_up_end(WplLexicon *lexicon, WplTrackId gpu, WplTrackId process)
{
  WplReport *report = lexicon->report;
  const WplTrack *all = wpl_report_track(report, gpu),
                 *kernels = wpl_report_child(report, gpu, WPL_TRACK_KERNELS);
  if (!kernels || kernels->n_events < 3 || !wpl_starts_cold(lexicon, gpu, process))
    return all->span.start;
  g_autoptr(GArray) lanes = call_lanes(report, process);
  if (!wpl_lanes_do(lexicon, lanes, kernels->span, WPL_DOES_LOAD_CODE))
    g_array_set_size(lanes, 0);
  g_autoptr(WplMerge) calls =
      wpl_merge_new(report, (WplLaneId *)(void *)lanes->data, lanes->len, kernels->span);
  return find_end(&(Loads){lexicon, calls, wpl_merge_next(calls, NULL)}, all, kernels);
}
