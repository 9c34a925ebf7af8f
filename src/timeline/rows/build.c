#include "timeline/rows/build-private.h"

#include "base/compare.h"
#include "base/i18n.h"
#include "report/cursor.h"
#include "report/vocabulary.h"
#include "semantics/job/ranks.h"
#include "semantics/meaning.h"
#include "semantics/watched.h"

#define MAX_DEPTH 32
/* What the first view leaves open, so that GPUs and launching threads share one screen. */
#define MAX_OPEN_GPUS 2
#define MAX_OPEN_PARTS 2
#define MAX_PARTS_WITH_ONE_OPEN 8
#define MAX_OPEN_PROCESSES 4
#define MAX_OPEN_THREADS 4
#define MAX_OPEN_LANES 6
#define MAX_LOOSE_STREAMS 4
#define MAX_LOOSE_COUNTERS 4
#define MAX_LOOSE_QUIET_THREADS 8
/* A thread with less than this share of the busiest one's calls or ranges starts folded. */
#define MINOR_THREAD_SHARE 0.02
/* Opening must not read more as a report grows, so only some calls of some threads are looked at.
 */
#define MAX_EXAMINED_THREADS 128
#define EXAMINED_PLACES 4
#define CALLS_PER_PLACE 256

/* What a track holds, with everything under it. */
typedef struct {
  uint64_t events;
  uint64_t calls;  /* to CUDA, by threads that launch */
  uint64_t ranges; /* and whatever else the program itself marked */
} Activity;

typedef struct {
  WplRowTree *tree;
  Activity *activity; /* by track */
} Builder;

/* Of many counters, these stay out of the folded group, in this order. They are prefixes. */
static const struct {
  const char *name;
  gboolean only_without_work; /* since a GPU's kernels say more */
} leading_counters[] = {
    {"SMs Active"},
    {"SM Issue"},
    {"Tensor Active"},
    {"DRAM Read"},
    {"DRAM Write"},
    {WPL_COUNTER_UTILIZATION, TRUE},
    {WPL_COUNTER_MEMORY_USED, TRUE},
    {"Power", TRUE},
    {"Throttled:"},
    {WPL_COUNTER_MEMORY_USAGE},
};

#define NOT_LEADING G_N_ELEMENTS(leading_counters)

static size_t counter_order(const WplReport *report, const WplTrack *counter)
{
  for (size_t i = 0; counter->gpu && i < NOT_LEADING; i++) {
    if (g_str_has_prefix(counter->name, leading_counters[i].name) &&
        !(leading_counters[i].only_without_work &&
          wpl_report_track(report, counter->gpu)->n_events))
      return i;
  }
  return NOT_LEADING;
}

/* A watchdog only asks whether events have happened. */
static gboolean seems_to_launch(WplReport *report, const WplTrack *calls)
{
  uint64_t n_calls = wpl_report_lane(report, calls->first_lane)->n_events;
  g_auto(WplCursor) cursor = wpl_cursor_open_outline(report, calls->first_lane, WPL_SPAN_ALL);
  for (uint64_t place = EXAMINED_PLACES; place-- > 0;) {
    wpl_cursor_seek_index(&cursor, n_calls / EXAMINED_PLACES * place);
    const WplEvent *call;
    for (int i = 0; i < CALLS_PER_PLACE && (call = wpl_cursor_next(&cursor)); i++) {
      WplMeaning meaning = wpl_label_meaning(report, call->label);
      if (meaning.behaviour == WPL_DOES_LAUNCH || meaning.behaviour == WPL_DOES_GRAPH_LAUNCH ||
          meaning.traits & WPL_TRAIT_MOVES_MEMORY)
        return TRUE;
    }
  }
  return FALSE;
}

/* A set of the API tracks whose threads launch nothing, although others of their process do. */
static GHashTable *find_bystanders(WplReport *report)
{
  GHashTable *bystanders = g_hash_table_new(NULL, NULL);
  guint n_examined = 0;
  WPL_FOR_CHILDREN_OF_TYPE (process, report, 0, WPL_TRACK_PROCESS) {
    g_autoptr(GPtrArray) callers = g_ptr_array_new(), quiet = g_ptr_array_new();
    WPL_FOR_OWNED (track, report, process->id)
      if (track->type == WPL_TRACK_API && track->n_lanes)
        g_ptr_array_add(callers, (void *)track);
    for (guint i = 0; callers->len > 1 && i < callers->len && n_examined++ < MAX_EXAMINED_THREADS;
         i++)
      if (!seems_to_launch(report, callers->pdata[i]))
        g_ptr_array_add(quiet, callers->pdata[i]);
    for (guint i = 0; quiet->len < callers->len && i < quiet->len; i++)
      g_hash_table_add(bystanders, quiet->pdata[i]);
  }
  return bystanders;
}

static Activity *sum_activity(WplReport *report)
{
  g_autoptr(GHashTable) bystanders = find_bystanders(report);
  const WplKindMask marked =
      WPL_KINDS_RANGE | WPL_KIND_BIT(WPL_KIND_SLICE) | WPL_KIND_BIT(WPL_KIND_LIBRARY);
  Activity *activity = g_new0(Activity, wpl_report_n_tracks(report) + 1);
  for (WplTrackId id = wpl_report_n_tracks(report); id > 0; id--) {
    const WplTrack *track = wpl_report_track(report, id);
    Activity *own = &activity[id], *above = &activity[track->parent];
    own->events += track->n_events;
    own->calls += track->type == WPL_TRACK_API && !g_hash_table_contains(bystanders, track)
                      ? track->n_events
                      : 0;
    own->ranges += !track->derived && (track->kinds & marked) ? track->n_events : 0;
    above->events += own->events;
    above->calls += own->calls;
    above->ranges += own->ranges;
  }
  /* A watch has the calls of a few moments only, which need not be the main thread's. */
  for (WplTrackId id = wpl_watched(report).is_watched ? wpl_report_n_tracks(report) : 0; id; id--) {
    const WplTrack *track = wpl_report_track(report, id);
    if (track->type == WPL_TRACK_THREAD && track->tid == track->pid)
      activity[id].calls = activity[track->parent].calls;
  }
  return activity;
}

/* Those that launch, then those with ranges, then the rest. */
static int tier(const Activity *activity)
{
  return activity->calls ? 0 : activity->ranges ? 1 : 2;
}

static int compare_threads(const WplTrack *a, const WplTrack *b, const Activity *activity)
{
  const Activity *of_a = &activity[a->id], *of_b = &activity[b->id];
  if (tier(of_a) != tier(of_b))
    return WPL_COMPARE(tier(of_a), tier(of_b));
  if (tier(of_a) == 2 && !activity[0].calls && !activity[0].ranges && of_a->events != of_b->events)
    return WPL_COMPARE(of_b->events, of_a->events);
  if ((a->tid == a->pid) != (b->tid == b->pid) && of_a->calls < 10 * of_b->calls + 1 &&
      of_b->calls < 10 * of_a->calls + 1)
    return a->tid == a->pid ? -1 : 1;
  return of_a->calls != of_b->calls ? WPL_COMPARE(of_b->calls, of_a->calls)
                                    : WPL_COMPARE(a->tid, b->tid);
}

static int compare_tracks(const void *first, const void *second, void *user_data)
{
  const Builder *builder = user_data;
  WplReport *report = builder->tree->report;
  const WplTrack *a = *(const WplTrack *const *)first, *b = *(const WplTrack *const *)second;
  int order = WPL_COMPARE(wpl_track_types[a->type].row_order, wpl_track_types[b->type].row_order);
  if (!order && a->type == WPL_TRACK_THREAD)
    order = compare_threads(a, b, builder->activity);
  if (!order && a->type == WPL_TRACK_PROCESS)
    order = WPL_COMPARE(tier(&builder->activity[a->id]), tier(&builder->activity[b->id]));
  if (!order && a->type == WPL_TRACK_STREAM)
    order = WPL_COMPARE(b->n_events, a->n_events);
  if (!order && a->type == WPL_TRACK_COUNTER)
    order = WPL_COMPARE(counter_order(report, a), counter_order(report, b));
  if (!order && a->type == WPL_TRACK_GPU)
    order = WPL_COMPARE(!a->n_events, !b->n_events);
  if (!order && a->type == WPL_TRACK_PROCESS)
    order = WPL_COMPARE((uint64_t)wpl_track_rank(report, a), (uint64_t)wpl_track_rank(report, b));
  if (!order && a->type == WPL_TRACK_GPU)
    order = WPL_COMPARE(a->device, b->device);
  return order ? order : WPL_COMPARE(a->id, b->id);
}

static gboolean is_overhead_of_thread(const WplTrack *track)
{
  return track->type == WPL_TRACK_OVERHEAD && track->thread;
}

static GPtrArray *sorted_children(Builder *builder, const WplTrack *parent, const WplPart *part)
{
  const WplReport *report = builder->tree->report;
  GPtrArray *children = g_ptr_array_new();
  for (WplTrackId id = parent->first_child; id; id = wpl_report_track(report, id)->next_sibling) {
    const WplTrack *child = wpl_report_track(report, id);
    if (builder->activity[id].events && !is_overhead_of_thread(child) &&
        wpl_track_types[child->type].row_order &&
        (!part || id - part->first_track < part->n_tracks))
      g_ptr_array_add(children, (void *)child);
  }
  g_ptr_array_sort_with_data(children, compare_tracks, builder);
  return children;
}

/* Where none launches or has ranges: how many come before the first with next to no events. */
static guint count_eventful(const Builder *builder, const WplTrack *const *tracks, guint n)
{
  double enough = MINOR_THREAD_SHARE * (double)builder->activity[tracks[0]->id].events;
  guint count = 1;
  while (count < n && (double)builder->activity[tracks[count]->id].events >= enough)
    count++;
  return count;
}

/* Of `n` siblings of one type, in order, how many stay out of a group. */
static guint count_loose(const Builder *builder, const WplTrack *const *tracks, guint n)
{
  guint loose = 0;
  switch (tracks[0]->type) {
  case WPL_TRACK_STREAM:
    loose = MAX_LOOSE_STREAMS;
    break;
  case WPL_TRACK_COUNTER:
    while (loose < n && counter_order(builder->tree->report, tracks[loose]) != NOT_LEADING)
      loose++;
    WplTrackType above = wpl_report_track(builder->tree->report, tracks[0]->parent)->type;
    if (n <= MAX_LOOSE_COUNTERS || (!loose && above == WPL_TRACK_GROUP))
      return n;
    break;
  case WPL_TRACK_THREAD:
  case WPL_TRACK_PROCESS:
    while (loose < n && tier(&builder->activity[tracks[loose]->id]) < 2)
      loose++;
    loose = loose ? loose : count_eventful(builder, tracks, MIN(n, MAX_LOOSE_QUIET_THREADS));
    break;
  default:
    return n;
  }
  /* A group of one would save nothing. */
  return loose + 1 >= n ? n : loose;
}

static WplTrackRow *add_group(WplTrackRow *parent, const WplTrack *first, guint n, guint n_loose)
{
  const char *format =
      first->type == WPL_TRACK_STREAM    ? ngettext("%u more stream", "%u more streams", n)
      : first->type == WPL_TRACK_THREAD  ? ngettext("%u more thread", "%u more threads", n)
      : first->type == WPL_TRACK_PROCESS ? ngettext("%u more process", "%u more processes", n)
      : n_loose                          ? ngettext("%u more counter", "%u more counters", n)
                                         : ngettext("%u counter", "%u counters", n);
  char *key = g_strdup_printf("%s/more-%s", parent->key, wpl_track_types[first->type].name);
  return wpl_row_new(parent, parent->report, NULL, key, g_strdup_printf(format, n));
}

static gboolean is_minor_thread(const Builder *builder, const WplTrack *thread,
                                const WplTrack *first)
{
  const Activity *own = &builder->activity[thread->id], *most = &builder->activity[first->id];
  return (double)(own->calls + own->ranges) <
         MINOR_THREAD_SHARE * (double)(most->calls + most->ranges);
}

/* Workers that don't launch are open only if there is room for all of them. */
static gboolean thread_starts_open(const Builder *builder, const WplTrack *const *threads, guint n,
                                   guint index)
{
  const Activity *activity = builder->activity;
  if (!activity[0].calls)
    return index < MAX_LOOSE_QUIET_THREADS;
  gboolean all_fit = n <= MAX_OPEN_THREADS || tier(&activity[threads[MAX_OPEN_THREADS]->id]) == 2;
  return index < MAX_OPEN_THREADS &&
         (!activity[threads[0]->id].calls || tier(&activity[threads[index]->id]) < 2) &&
         !is_minor_thread(builder, threads[index], threads[0]) &&
         (all_fit || tier(&activity[threads[index]->id]) == tier(&activity[threads[0]->id]));
}

/* For the one at `index` among `n` siblings of one type. */
static gboolean starts_open(const Builder *builder, const WplTrack *const *tracks, guint n,
                            guint index)
{
  const WplTrack *track = tracks[index];
  /* In a job, the GPUs of the next rank matter more than the threads of this one. */
  if (!track->parent && track->type != WPL_TRACK_GPU && builder->activity[0].calls &&
      wpl_report_n_parts(builder->tree->report) > 1)
    return FALSE;
  switch (track->type) {
  case WPL_TRACK_GPU:
    /* A watch's moment has only whole graphs there, which the folded row shows. */
    return !wpl_watched(builder->tree->report).is_watched &&
           (index == 0 || (n <= MAX_OPEN_GPUS && track->n_events));
  case WPL_TRACK_PROCESS:
    return index < MAX_OPEN_PROCESSES &&
           (!builder->activity[0].calls || tier(&builder->activity[track->id]) < 2);
  case WPL_TRACK_THREAD:
    return thread_starts_open(builder, tracks, n, index);
  case WPL_TRACK_OPERATORS:
    return track->n_lanes <= WPL_FOLDED_LANES;
  case WPL_TRACK_PROJECTED_RANGES:
  case WPL_TRACK_OVERHEAD:
  case WPL_TRACK_SYNC:
    return FALSE;
  default:
    return track->n_lanes <= MAX_OPEN_LANES;
  }
}

static void add_summary_lane(WplTrackRow *row, WplLaneId lane)
{
  if (row->n_summary < WPL_ROW_MAX_SUMMARY_LANES)
    row->summary[row->n_summary++] = lane;
}

/* A file is summed up by its GPUs, and a thread by what it called. */
static gboolean is_too_minor_to_sum_up(const WplTrackRow *row, const WplTrackRow *child)
{
  WplTrackType type = child->track ? child->track->type : WPL_TRACK_GROUP;
  if (type == WPL_TRACK_COUNTER)
    return TRUE;
  if (!row->n_summary)
    return FALSE;
  if (row->part)
    return type != WPL_TRACK_GPU;
  return wpl_row_is(row, WPL_TRACK_THREAD) &&
         wpl_track_types[type].row_order > wpl_track_types[WPL_TRACK_OSRT].row_order;
}

static void choose_summary(WplTrackRow *row)
{
  for (guint i = 0; i < row->children->len; i++) {
    const WplTrackRow *child = wpl_row_child(row, i);
    if (is_too_minor_to_sum_up(row, child))
      continue;
    if (child->track && child->track->n_lanes)
      add_summary_lane(row, child->track->first_lane);
    else if (child->n_summary)
      add_summary_lane(row, child->summary[0]);
  }
}

/* A thread's state has no row of its own: the thread's row shows it. */
static void adopt_state(Builder *builder, WplTrackRow *thread)
{
  const WplTrack *state = wpl_report_child(thread->report, thread->track->id, WPL_TRACK_SCHED);
  if (!state || !state->n_lanes)
    return;
  builder->tree->by_track[state->id] = thread;
  add_summary_lane(thread, state->first_lane);
}

/* What the profiler took from each thread is no part of the program, so it has one folded group. */
static void add_overhead(Builder *builder, WplTrackRow *process)
{
  WplTrackRow *group = NULL;
  WPL_FOR_OWNED (track, process->report, process->track->id) {
    const WplTrackRow *thread = builder->tree->by_track[track->thread];
    if (!is_overhead_of_thread(track) || !track->n_events || !thread)
      continue;
    if (!group)
      group =
          wpl_row_new(process, process->report, NULL, g_strdup_printf("%s/overhead", process->key),
                      g_strdup(_(wpl_track_types[track->type].title)));
    WplTrackRow *row = builder->tree->by_track[track->id] = wpl_row_new(
        group, process->report, track, g_strdup_printf("%u", track->id), g_strdup(thread->title));
    wpl_row_add_detail(row, "%s", thread->detail);
    row->defaults = row->settings;
  }
  if (group) {
    choose_summary(group);
    group->defaults = group->settings;
  }
}

static void add_children(Builder *builder, WplTrackRow *parent, const WplTrack *track, int depth);

static void add_siblings(Builder *builder, WplTrackRow *parent, const WplTrack *const *tracks,
                         guint n, int depth)
{
  guint loose = count_loose(builder, tracks, n);
  WplTrackRow *group = NULL;
  for (guint i = 0; i < n; i++) {
    if (i == loose)
      group = add_group(parent, tracks[i], n - loose, loose);
    WplTrackRow *row = wpl_row_new_for_track(group ? group : parent, parent->report, tracks[i],
                                             g_strdup_printf("%u", tracks[i]->id));
    builder->tree->by_track[tracks[i]->id] = row;
    add_children(builder, row, tracks[i], depth + 1);
    choose_summary(row);
    if (tracks[i]->type == WPL_TRACK_THREAD)
      adopt_state(builder, row);
    if (tracks[i]->type == WPL_TRACK_PROCESS)
      add_overhead(builder, row);
    row->settings.expanded = !(group && row->children->len) && starts_open(builder, tracks, n, i);
    row->defaults = row->settings;
  }
  if (group) {
    choose_summary(group);
    group->defaults = group->settings;
  }
}

static void add_children(Builder *builder, WplTrackRow *parent, const WplTrack *track, int depth)
{
  if (!track->first_child || depth >= MAX_DEPTH)
    return;
  g_autoptr(GPtrArray) children = sorted_children(builder, track, parent->part);
  const WplTrack *const *tracks = (const WplTrack *const *)children->pdata;
  for (guint first = 0, end = 0; first < children->len; first = end) {
    while (end < children->len && tracks[end]->type == tracks[first]->type)
      end++;
    add_siblings(builder, parent, tracks + first, end - first, depth);
  }
}

/* By rank; those without one come last, in the order in which they were given. */
static int compare_parts(const void *first, const void *second, void *report)
{
  const WplPart *a = *(const WplPart *const *)first, *b = *(const WplPart *const *)second;
  return WPL_COMPARE((uint64_t)wpl_part_rank(report, a), (uint64_t)wpl_part_rank(report, b));
}

static gboolean has_gpu_work(const WplTrackRow *part)
{
  const WplTrackRow *first = part->children->len ? wpl_row_child(part, 0) : NULL;
  return first && wpl_row_is(first, WPL_TRACK_GPU) && first->track->n_events;
}

static void add_parts(Builder *builder)
{
  WplReport *report = builder->tree->report;
  g_autoptr(GPtrArray) parts = g_ptr_array_new();
  for (size_t i = 0; i < wpl_report_n_parts(report); i++)
    g_ptr_array_add(parts, (void *)wpl_report_part(report, i));
  g_ptr_array_sort_with_data(parts, compare_parts, report);
  WplTrackRow *leader = NULL;
  for (guint i = 0; i < parts->len; i++) {
    WplTrackRow *group = wpl_row_new_for_part(builder->tree->root, parts->pdata[i]);
    add_children(builder, group, wpl_report_track(report, 0), 0);
    choose_summary(group);
    group->settings.expanded = parts->len <= MAX_OPEN_PARTS;
    group->defaults = group->settings;
    if (!leader || (!has_gpu_work(leader) && has_gpu_work(group)))
      leader = group;
  }
  if (leader && parts->len <= MAX_PARTS_WITH_ONE_OPEN)
    leader->settings.expanded = leader->defaults.expanded = TRUE;
}

void wpl_row_tree_build(WplRowTree *tree)
{
  g_autofree Activity *activity = sum_activity(tree->report);
  Builder builder = {tree, activity};
  if (wpl_report_n_parts(tree->report) > 1)
    add_parts(&builder);
  else
    add_children(&builder, tree->root, wpl_report_track(tree->report, 0), 0);
}
