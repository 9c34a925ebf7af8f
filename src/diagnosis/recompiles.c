#include "diagnosis/recompiles.h"

#include "diagnosis/survey/survey.h"
#include "report/cursor.h"

/* A program that is settling on its shapes compiles a call fewer times than this. */
#define MIN_COMPILATIONS 5
#define MAX_LAST_CALLS 4096
/* Compiling has ended if the loop then runs without it for one part in this many of that time. */
#define SETTLED_FRACTION 2

/* One path through the user's code that compiles. */
typedef struct {
  const WplCodeLine *line;
  WplErrand errand;
  guint count;
  gboolean has_run; /* since it last compiled */
  WplSpan again;    /* from its second compilation to its last */
} Site;

typedef struct {
  WplReport *report;
  WplCodeLines *lines;
  WplErrands *errands;
  GHashTable *sites;   /* by the hash of their path */
  GPtrArray *compiled; /* the sites that have not run since */
} Search;

static gboolean passes_through(const Search *search, WplStackId stack, const WplCodeLine *line)
{
  for (; stack; stack = wpl_report_frame(search->report, stack)->caller)
    if (wpl_code_line_of_frame(search->lines, stack) == line)
      return TRUE;
  return FALSE;
}

static Site *find_site(Search *search, WplStackId stack)
{
  const WplCodeLine *line = wpl_code_line_of_stack(search->lines, stack);
  size_t hash = GPOINTER_TO_SIZE(line);
  for (; line && stack; stack = wpl_report_frame(search->report, stack)->caller) {
    const WplCodeLine *each = wpl_code_line_of_frame(search->lines, stack);
    if (each && each->owner == WPL_CODE_USER)
      hash = hash * 31 + GPOINTER_TO_SIZE(each);
  }
  Site *site = g_hash_table_lookup(search->sites, GSIZE_TO_POINTER(hash));
  if (!site && line)
    g_hash_table_insert(search->sites, GSIZE_TO_POINTER(hash),
                        site = g_memdup2(&(Site){line, .has_run = TRUE}, sizeof(Site)));
  return site;
}

static void note_compiling(Search *search, const WplEvent *event, WplErrand errand,
                           WplStackId caller)
{
  Site *site = find_site(search, caller);
  if (!site)
    return;
  if (site->has_run) {
    site->again.start = ++site->count == 2 ? event->start : site->again.start;
    site->has_run = FALSE;
    g_ptr_array_add(search->compiled, site);
  }
  site->errand = errand;
  site->again.end = event->end;
}

/* One call of a model may compile and run many graphs, so there the program must leave the line. */
static void note_running(Search *search, const WplEvent *event)
{
  for (guint i = search->compiled->len; i-- > 0;) {
    Site *site = search->compiled->pdata[i];
    site->has_run = site->errand != WPL_ERRAND_COMPILE_TORCH ||
                    !passes_through(search, event->stack, site->line);
    if (site->has_run)
      g_ptr_array_remove_index_fast(search->compiled, i);
  }
}

static gboolean is_launch(const Search *search, const WplEvent *event)
{
  WplBehaviour does = wpl_label_meaning(search->report, event->label).behaviour;
  return does == WPL_DOES_LAUNCH || does == WPL_DOES_GRAPH_LAUNCH;
}

static void read_events(Search *search, const GArray *lanes, WplSpan span)
{
  g_autoptr(WplMerge) merge =
      wpl_merge_new(search->report, (const WplLaneId *)(void *)lanes->data, lanes->len, span);
  for (const WplEvent *event; (event = wpl_merge_next(merge, NULL));) {
    WplStackId caller;
    WplErrand errand = wpl_errand_of_stack(search->errands, event->stack, &caller);
    if (wpl_errand_compiles(errand))
      note_compiling(search, event, errand, caller);
    else if (search->compiled->len && event->stack &&
             (errand == WPL_ERRAND_AWAIT_GPU || is_launch(search, event)))
      note_running(search, event);
  }
}

/* A line that only sets things up, however many, is not running by the end of the steady state. */
static gboolean is_in_loop(const Search *search, WplTrackId thread, const Site *site,
                           WplSpan steady)
{
  const WplTrack *calls = wpl_report_child(search->report, thread, WPL_TRACK_API);
  if (site->again.end > steady.start)
    return TRUE;
  if (!calls || !calls->n_lanes)
    return FALSE;
  WplIndexRange range = wpl_report_lane_range(search->report, calls->first_lane, steady);
  WplEvent call;
  for (uint64_t i = range.end - MIN((range.end - range.first) / 2, MAX_LAST_CALLS); i < range.end;
       i++)
    if (wpl_report_event(search->report, (WplEventRef){calls->first_lane, i}, &call) &&
        passes_through(search, call.stack, site->line))
      return TRUE;
  return FALSE;
}

WplSpan wpl_widen_to_recompiles(WplReport *report, WplTrackId process, WplSpan active,
                                WplSpan steady, guint *n_settled)
{
  *n_settled = 0;
  WplTrackId thread = process ? wpl_main_thread(report, process) : 0;
  if (!thread)
    return steady;
  g_autoptr(WplCodeLines) lines = wpl_code_lines_new(report);
  g_autoptr(WplErrands) errands = wpl_errands_new(report, lines);
  g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  g_autoptr(GPtrArray) compiled = g_ptr_array_new();
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(report, thread,
                           WPL_KIND_BIT(WPL_KIND_API) | WPL_KIND_BIT(WPL_KIND_OSRT) |
                               WPL_KIND_BIT(WPL_KIND_SAMPLE),
                           lanes);
  Search search = {report, lines, errands, sites, compiled};
  read_events(&search, lanes, (WplSpan){active.start, steady.start});
  read_events(&search, lanes, (WplSpan){steady.end, active.end});

  WplSpan widened = steady;
  GHashTableIter each;
  g_hash_table_iter_init(&each, sites);
  for (const Site *site; g_hash_table_iter_next(&each, NULL, (void **)&site);) {
    if (site->count < MIN_COMPILATIONS || !is_in_loop(&search, thread, site, steady))
      continue;
    if (steady.end - site->again.end > wpl_span_length(site->again) / SETTLED_FRACTION)
      *n_settled = MAX(*n_settled, site->count);
    else
      widened = (WplSpan){MIN(widened.start, site->again.start), MAX(widened.end, site->again.end)};
  }
  return (WplSpan){MAX(widened.start, active.start), MIN(widened.end, active.end)};
}
