#include "semantics/steps/sites-private.h"

#include "report/cursor.h"
#include "semantics/origins.h"

/* So much of a loop is looked at: its turns, its items, and the first kernels of each turn. */
#define MAX_TURNS 384
#define MAX_ITEMS 32768
#define N_PLACED_KERNELS 6
/* Places that come round this often show an outer loop. */
#define MIN_ROUNDS 3

typedef struct {
  WplReport *report;
  WplCodeLines *lines;
  WplOrigins *origins;
  WplLinks *links;
  WplMerge *works;
  gboolean has_lines, has_modules;
} Search;

/* Items are asked about in their order. */
static uint64_t hash_site(Search *search, const WplItem *item)
{
  WplEventRef ref;
  const WplEvent *work;
  while ((work = wpl_merge_next(search->works, &ref)) && work->end != item->end)
    continue;
  WplFound launch;
  if (!work || !wpl_links_launch(search->links, ref.lane, work, &launch))
    return 0;
  const WplOrigin *origin = wpl_origin_of_work(search->origins, work, &launch);
  search->has_lines |= origin->line != NULL;
  search->has_modules |= origin->module != NULL;
  uint64_t hash = (uintptr_t)origin->line + (origin->module ? g_str_hash(origin->module) : 0);
  for (WplStackId id = origin->stack; id; id = wpl_report_frame(search->report, id)->caller) {
    const WplCodeLine *line = wpl_code_line_of_frame(search->lines, id);
    if (line && line->owner > WPL_CODE_FRAMEWORK)
      hash = hash * 8191 + (uintptr_t)line;
  }
  return hash;
}

static uint64_t hash_turn(Search *search, WplItems turn)
{
  uint64_t hash = 0;
  for (size_t at = 0, n_placed = 0; at < turn.n && n_placed < N_PLACED_KERNELS; at++)
    if (turn.at[at].n_kernels) {
      hash = hash * 8191 + hash_site(search, &turn.at[at]);
      n_placed++;
    }
  return hash;
}

/* Fills `starts` with the marker's places in the middle half of the items, clear of what comes
 * before and after the loop. Returns the number of turns between them. */
static size_t list_turns(WplItems items, WplMarker marker, size_t starts[MAX_TURNS + 1])
{
  size_t count = 0, end = MIN(items.n - items.n / 4, items.n / 4 + MAX_ITEMS);
  for (size_t at = items.n / 4; count <= MAX_TURNS; at++) {
    if ((at = wpl_marker_next(marker, items, at)) >= end)
      break;
    starts[count++] = at;
  }
  return count ? count - 1 : 0;
}

/* 0 if they don't repeat. */
static size_t find_period(const uint64_t *sites, size_t n_turns)
{
  for (size_t period = 1; period == 1 || period * MIN_ROUNDS <= n_turns; period++)
    if (memcmp(sites, sites + period, (n_turns - period) * sizeof *sites) == 0)
      return period;
  return 0;
}

static WplMerge *open_works(WplReport *report, WplTrackId gpu, WplTrackId process, WplSpan span)
{
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  WPL_FOR_CHILDREN_OF_TYPE (stream, report, gpu, WPL_TRACK_STREAM)
    if (stream->process == process)
      wpl_report_collect_lanes(report, stream->id, WPL_KINDS_GPU_WORK, lanes);
  return wpl_merge_new(report, (const WplLaneId *)(void *)lanes->data, lanes->len, span);
}

WplLoopResult wpl_loop_check_sites(WplReport *report, WplTrackId gpu, WplTrackId process,
                                   WplItems items, WplLoopResult result, WplLoop *loop)
{
  if (result == WPL_LOOP_NONE || loop->is_self_contained)
    return result;
  size_t starts[MAX_TURNS + 1], n_turns = list_turns(items, loop->marker, starts);
  if (n_turns < 2 || !wpl_report_has_code_lines(report))
    return result;
  WplSpan span = {items.at[starts[0]].begin, items.at[starts[n_turns]].end};
  g_autoptr(WplCodeLines) lines = wpl_code_lines_new(report);
  g_autoptr(WplOrigins) origins = wpl_origins_new(report, lines, span);
  g_autoptr(WplLinks) links = wpl_links_new(report);
  g_autoptr(WplMerge) works = open_works(report, gpu, process, span);
  Search search = {report, lines, origins, links, works};
  uint64_t sites[MAX_TURNS];
  for (size_t i = 0; i < n_turns; i++)
    sites[i] = hash_turn(&search, wpl_items_slice(items, starts[i], starts[i + 1]));

  size_t period = search.has_lines ? find_period(sites, n_turns) : 0;
  /* Without modules, a model's layers may all come from one line. */
  if (period == 0 || (period == 1 && !search.has_modules && loop->profile.signs[WPL_SIGN_LAYER]))
    return result;
  if (period > 1) {
    loop->n_more_turns = period - 1;
    loop->tail += starts[period - 1] - starts[0];
    wpl_profile_measure(&loop->profile, wpl_items_slice(items, starts[0], starts[period]));
  }
  return WPL_LOOP_STEPS;
}
