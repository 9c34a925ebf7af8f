#include "diagnosis/job/profile.h"

#include "analysis/source-text.h"
#include "base/units.h"
#include "diagnosis/lines/shares.h"
#include "report/cursor.h"
#include "report/vocabulary.h"
#include "semantics/lost-launches.h"

/* A shorter gap is the ordinary cost of launching. */
#define MIN_EXPLAINED_NS 50000
/* Smaller ones are added up by their sort. */
#define MAX_DOINGS 192
/* Each may cost the reading of a file. */
#define MAX_TEXTS 24
#define MAX_FOLLOWED_THREADS 32
#define EVENTS_BETWEEN_CHECKS 65536
#define N_RECENT 1024

typedef struct {
  const WplName *name, *range;
  const WplCodeLine *line;
  WplDoingSort sort;
  int64_t ns, count;
} Entry;

typedef struct {
  WplLexicon *lexicon;
  WplReport *report;
  const WplProgress *progress;
  WplRankSummary *summary;
  WplCommLog *log;
  WplLinks *links;
  WplShareFinder *finder; /* NULL with no lines */
  GHashTable *activities; /* by thread */
  GHashTable *known;      /* the set of entries */
  GPtrArray *entries;
  gboolean explains_gaps;
  WplGpuExcerpt excerpt;   /* in hand; else zeros, which scale nothing */
  Entry *recent[N_RECENT]; /* by hash; most work is found here, without a call */
} Profiling;

static guint hash_entry(const void *data)
{
  const Entry *entry = data;
  uint64_t mixed = (uintptr_t)entry->name * 31 + (uintptr_t)entry->range * 17 +
                   (uintptr_t)entry->line * 7 + entry->sort;
  return (guint)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean entries_are_equal(const void *first, const void *second)
{
  const Entry *a = first, *b = second;
  return a->name == b->name && a->range == b->range && a->line == b->line && a->sort == b->sort;
}

static void add(Profiling *profiling, Entry more)
{
  if (more.ns <= 0)
    return;
  more.ns = wpl_scale_apply(more.ns, more.sort == WPL_DOING_GPU_WORK ? profiling->excerpt.busy
                                                                     : profiling->excerpt.idle);
  more.count = wpl_scale_apply(more.count, profiling->excerpt.count);
  Entry **recent = &profiling->recent[hash_entry(&more) % N_RECENT];
  Entry *entry = *recent && entries_are_equal(*recent, &more)
                     ? *recent
                     : g_hash_table_lookup(profiling->known, &more);
  if (entry) {
    *recent = entry;
    entry->ns = wpl_add_saturating(entry->ns, more.ns);
    entry->count += more.count;
    return;
  }
  entry = g_memdup2(&more, sizeof more);
  g_hash_table_add(profiling->known, entry);
  g_ptr_array_add(profiling->entries, entry);
}

static WplSpan judged_part(const Profiling *profiling, WplSpan span)
{
  WplSpan judged = profiling->log->judged;
  return (WplSpan){CLAMP(span.start, judged.start, judged.end),
                   CLAMP(span.end, judged.start, judged.end)};
}

/* The part is valid until the next call for that thread. */
static void find_part(Profiling *profiling, WplTrackId thread, WplSpan span, WplIdlePart *part)
{
  WplActivity *activity = g_hash_table_lookup(profiling->activities, GUINT_TO_POINTER(thread));
  if (!activity) {
    WplTrackId process = wpl_report_track(profiling->report, thread)->process;
    activity = wpl_activity_new(profiling->lexicon, thread,
                                wpl_links_main_thread(profiling->links, process));
    g_hash_table_insert(profiling->activities, GUINT_TO_POINTER(thread), activity);
  }
  wpl_activity_part(activity, span, part);
}

static void add_part(Profiling *profiling, WplTrackId thread, const WplIdlePart *part)
{
  static const WplDoingSort sorts[WPL_N_IDLE_CAUSES] = {
      [WPL_IDLE_BLOCKED] = WPL_DOING_BLOCKED,     [WPL_IDLE_CUDA_CALL] = WPL_DOING_CUDA_CALL,
      [WPL_IDLE_PREEMPTED] = WPL_DOING_PREEMPTED, [WPL_IDLE_CPU] = WPL_DOING_CPU,
      [WPL_IDLE_QUEUED] = WPL_DOING_GAPS,         [WPL_IDLE_PROFILER] = WPL_DOING_PROFILER,
      [WPL_IDLE_UNKNOWN] = WPL_DOING_GAPS,
  };
  Entry entry = {part->name, part->range, .sort = sorts[part->cause]};
  int64_t left = part->span.end - part->span.start;
  const GArray *shares = profiling->finder && left >= MIN_EXPLAINED_NS
                             ? wpl_shares_of_part(profiling->finder, thread, NULL, part)
                             : NULL;
  for (guint i = 0; shares && i < shares->len; i++) {
    const WplLineShare *share = &g_array_index(shares, WplLineShare, i);
    entry.line = share->line;
    entry.ns = MIN(left, share->ns);
    left -= entry.ns;
    add(profiling, entry);
  }
  entry.line = NULL;
  entry.ns = left;
  add(profiling, entry);
}

static gboolean tells_nothing(const WplIdlePart *part)
{
  if (!part->name)
    return part->cause == WPL_IDLE_BLOCKED || part->cause == WPL_IDLE_CPU;
  return part->cause == WPL_IDLE_BLOCKED && part->name->meaning.behaviour == WPL_DOES_WAIT;
}

/* Threads take turns at launching, as PyTorch's main and autograd threads do. While the next one
 * waits for its turn, the time is that of `other` (0 for none). */
static void add_host_time(Profiling *profiling, WplTrackId thread, WplTrackId other, WplSpan span)
{
  if (g_hash_table_size(profiling->activities) > MAX_FOLLOWED_THREADS)
    g_hash_table_remove_all(profiling->activities);
  for (WplIdlePart part, others; span.start < span.end; span.start = part.span.end) {
    find_part(profiling, thread, span, &part);
    if (other && other != thread && tells_nothing(&part)) {
      find_part(profiling, other, part.span, &others);
      part.span.end = others.span.end;
      if (!tells_nothing(&others)) {
        add_part(profiling, other, &others);
        continue;
      }
    }
    add_part(profiling, thread, &part);
  }
}

/* Of one GPU. */
typedef struct {
  Profiling *profiling;
  WplTrackId gpu;
  gboolean takes_host_calls;
  guint next;    /* the first collective that no lull has reached yet */
  GArray *open;  /* of guint: the earlier ones that may reach into the next lull */
  WplFound last; /* the work that ended last */
  int64_t reach, computed_to, short_gaps;
  gboolean is_outline; /* so it has no launches */
} Walk;

static gboolean find_launch(const Walk *walk, const WplFound *work, WplFound *launch)
{
  return work->ref.lane &&
         wpl_links_launch(walk->profiling->links, work->ref.lane, &work->event, launch);
}

static WplTrackId thread_of(const Walk *walk, const WplFound *launch)
{
  return wpl_lane_track(walk->profiling->report, launch->ref.lane)->thread;
}

static void open_collectives(Walk *walk, WplSpan lull)
{
  const WplCommLog *log = walk->profiling->log;
  for (guint i = walk->open->len; i-- > 0;)
    if (wpl_collective_at(log, g_array_index(walk->open, guint, i))->span.end <= lull.start)
      g_array_remove_index_fast(walk->open, i);
  for (; walk->next < log->collectives->len; walk->next++) {
    const WplCollective *each = wpl_collective_at(log, walk->next);
    if (each->span.start >= lull.end)
      break;
    const WplCommCall *call = wpl_collective_call(log, each);
    if (each->span.end > lull.start &&
        (call->on_host ? walk->takes_host_calls
                       : wpl_report_track(walk->profiling->report, call->track)->gpu == walk->gpu))
      g_array_append_val(walk->open, walk->next);
  }
}

/* In a lull the GPU computes nothing. `next` is the computation that ends it, or NULL. */
static void add_lull(Walk *walk, WplSpan lull, const WplFound *next)
{
  open_collectives(walk, lull);
  if (walk->open->len == 0)
    return;
  WplFound launch;
  gboolean has_reason = !walk->is_outline && (!next || find_launch(walk, next, &launch));
  int64_t launched = next && has_reason ? launch.event.end : INT64_MAX;
  const WplCommLog *log = walk->profiling->log;
  for (guint i = 0; i < walk->open->len; i++) {
    WplCollective *each = wpl_collective_at(log, g_array_index(walk->open, guint, i));
    WplSpan part = {MAX(lull.start, each->span.start), MIN(lull.end, each->span.end)};
    int64_t turn = CLAMP(launched, part.start, part.end);
    WplExposure *sum = &g_array_index(walk->profiling->summary->exposures, WplExposure, each->call);
    sum->exposed = wpl_add_saturating(sum->exposed, part.end - part.start);
    sum->unlaunched = wpl_add_saturating(sum->unlaunched, has_reason ? turn - part.start : 0);
    sum->queued = wpl_add_saturating(sum->queued, part.end - turn);
    if (!wpl_collective_call(log, each)->on_host)
      each->blocked += part.end - part.start;
  }
}

static void add_gap(Walk *walk, WplSpan gap, const WplFound *next)
{
  Profiling *profiling = walk->profiling;
  gap = judged_part(profiling, gap);
  WplFound launch, last_launch;
  if (gap.end - gap.start >= MIN_EXPLAINED_NS && find_launch(walk, next, &launch) &&
      thread_of(walk, &launch)) {
    WplTrackId thread = thread_of(walk, &launch);
    WplTrackId other =
        find_launch(walk, &walk->last, &last_launch) ? thread_of(walk, &last_launch) : 0;
    if (other == thread)
      other = wpl_links_main_thread(profiling->links,
                                    wpl_report_track(profiling->report, thread)->process);
    int64_t launched = CLAMP(launch.event.end, gap.start, gap.end);
    add_host_time(profiling, thread, other, (WplSpan){gap.start, launched});
    gap.start = launched;
  }
  walk->short_gaps += gap.end - gap.start;
}

static void add_work(Walk *walk, const WplFound *work, const WplName *name)
{
  Profiling *profiling = walk->profiling;
  WplSpan part = judged_part(profiling, (WplSpan){work->event.start, work->event.end});
  Entry entry = {name, .sort = WPL_DOING_GPU_WORK, .ns = part.end - part.start, .count = 1};
  if (entry.ns > 0 && profiling->finder) {
    WplWork known = {*work, name};
    if (find_launch(walk, work, &known.launch) && (known.thread = thread_of(walk, &known.launch)))
      known.call = wpl_lexicon_label(profiling->lexicon, known.launch.event.label);
    entry.line = wpl_line_of_work(profiling->finder, &known);
  }
  add(profiling, entry);
}

/* A rank that communicates on the host has its first GPU's time set against those calls. */
static void walk_gpu(Profiling *profiling, const WplRank *rank, guint index, WplSpan span)
{
  g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(guint));
  Walk walk = {profiling,          g_array_index(rank->gpus, WplTrackId, index),
               index == 0,         .open = open,
               .reach = INT64_MIN, .computed_to = INT64_MIN};
  g_autoptr(GArray) lanes = wpl_rank_streams(profiling->report, rank, walk.gpu);
  g_autoptr(WplMerge) merge =
      wpl_merge_new(profiling->report, (const WplLaneId *)(void *)lanes->data, lanes->len, span);
  WplFound work;
  size_t n_seen = 0;
  for (const WplEvent *event; (event = wpl_merge_next(merge, &work.ref));) {
    if (++n_seen % EVENTS_BETWEEN_CHECKS == 0 && wpl_progress_is_cancelled(profiling->progress))
      return;
    work.event = *event;
    const WplName *name = wpl_lexicon_label(profiling->lexicon, event->label);
    if (profiling->explains_gaps && walk.last.ref.lane && event->start > walk.reach)
      add_gap(&walk, (WplSpan){walk.reach, event->start}, &work);
    if (event->end > walk.reach) {
      walk.reach = event->end;
      walk.last = work;
    }
    if (wpl_communicates(name->meaning))
      continue;
    add_work(&walk, &work, name);
    if (!(WPL_KIND_BIT(name->kind) & WPL_KINDS_COMPUTE))
      continue;
    if (event->start > walk.computed_to)
      add_lull(&walk, (WplSpan){walk.computed_to, event->start}, &work);
    walk.computed_to = MAX(walk.computed_to, event->end);
  }
  add_lull(&walk, (WplSpan){walk.computed_to, INT64_MAX}, NULL);
  add(profiling, (Entry){.sort = WPL_DOING_GAPS, .ns = walk.short_gaps});
}

/* A very long run */

/* Waits are judged by each collective's own blocked time, so this reads all the work. */
static void find_lulls(Walk *walk, const GArray *lanes, WplSpan span)
{
  const Profiling *profiling = walk->profiling;
  const GArray *collectives = profiling->log->collectives;
  g_autoptr(WplMerge) merge = wpl_merge_new_outline(
      profiling->report, (const WplLaneId *)(const void *)lanes->data, lanes->len, span);
  int64_t computed_to = INT64_MIN, next_collective = INT64_MIN;
  for (const WplEvent *work, *end;
       !wpl_progress_is_cancelled(profiling->progress) && (work = wpl_merge_next_run(merge, &end));)
    for (; work < end; work++) {
      const WplName *name = wpl_lexicon_label(profiling->lexicon, work->label);
      if (wpl_communicates(name->meaning) || !(WPL_KIND_BIT(name->kind) & WPL_KINDS_COMPUTE))
        continue;
      if (work->start > next_collective && work->start > computed_to) {
        add_lull(walk, (WplSpan){computed_to, work->start}, NULL);
        next_collective = walk->open->len ? INT64_MIN
                          : walk->next < collectives->len
                              ? wpl_collective_at(profiling->log, walk->next)->span.start
                              : INT64_MAX;
      }
      computed_to = MAX(computed_to, work->end);
    }
  add_lull(walk, (WplSpan){computed_to, INT64_MAX}, NULL);
}

static void walk_excerpt(Profiling *profiling, const GArray *lanes, const WplGpuExcerpt *excerpt)
{
  WplSpan span = excerpt->span;
  Walk walk = {profiling, .reach = excerpt->walk_from};
  profiling->excerpt = *excerpt;
  if (profiling->finder)
    wpl_share_finder_focus(profiling->finder, span);
  /* The work that ends the last gap lies beyond it. */
  g_autoptr(WplMerge) merge =
      wpl_merge_new(profiling->report, (const WplLaneId *)(const void *)lanes->data, lanes->len,
                    (WplSpan){excerpt->walk_from, INT64_MAX});
  WplFound work;
  for (const WplEvent *event; (event = wpl_merge_next(merge, &work.ref));) {
    work.event = *event;
    WplSpan gap = {walk.reach, MIN(event->start, span.end)};
    if (profiling->explains_gaps && gap.start < gap.end && wpl_span_length(gap) < excerpt->long_gap)
      add_gap(&walk, gap, &work);
    if (event->start >= span.end)
      break;
    if (event->end > walk.reach) {
      walk.reach = event->end;
      walk.last = work;
    }
    const WplName *name = wpl_lexicon_label(profiling->lexicon, event->label);
    if (profiling->finder && event->start >= span.start && !wpl_communicates(name->meaning))
      add_work(&walk, &work, name);
  }
  add(profiling, (Entry){.sort = WPL_DOING_GAPS, .ns = walk.short_gaps});
  profiling->excerpt = (WplGpuExcerpt){0};
}

typedef struct {
  WplLexicon *lexicon;
  WplLedger *by_name;
} Totals;

static void add_total(const WplLabelTotal *total, void *user_data)
{
  const Totals *totals = user_data;
  const WplName *name = wpl_lexicon_label(totals->lexicon, total->label);
  if (!wpl_communicates(name->meaning))
    wpl_ledger_add(totals->by_name, (WplLedgerKey){name},
                   &(WplCost){total->durations.total, total->durations.count});
}

/* Ranks are compared by these, so each kernel has its exact time. Excerpts only share that out
 * among its lines. */
static void fit_work_to_totals(Profiling *profiling, const GArray *lanes)
{
  g_autoptr(WplLedger) exact = wpl_ledger_new(), estimated = wpl_ledger_new();
  wpl_lanes_add_up(profiling->report, lanes, profiling->log->judged, WPL_EDGES_CLIP, add_total,
                   &(Totals){profiling->lexicon, exact}, profiling->progress);
  for (guint i = 0; i < profiling->entries->len; i++) {
    const Entry *entry = profiling->entries->pdata[i];
    if (entry->sort == WPL_DOING_GPU_WORK)
      wpl_ledger_add(estimated, (WplLedgerKey){entry->name},
                     &(WplCost){entry->ns, (uint64_t)entry->count});
  }
  for (guint i = 0; i < profiling->entries->len; i++) {
    Entry *entry = profiling->entries->pdata[i];
    if (entry->sort != WPL_DOING_GPU_WORK)
      continue;
    WplCost from = wpl_ledger_get(estimated, (WplLedgerKey){entry->name}),
            to = wpl_ledger_get(exact, (WplLedgerKey){entry->name});
    entry->ns = wpl_scale_apply(entry->ns, (WplScale){from.ns, to.ns});
    entry->count =
        wpl_scale_apply(entry->count, (WplScale){(int64_t)from.count, (int64_t)to.count});
  }
  for (size_t i = 0; i < exact->n_entries; i++) {
    const WplEntry *total = exact->entries[i];
    if (wpl_ledger_get(estimated, total->key).count == 0)
      add(profiling, (Entry){total->key.name, .sort = WPL_DOING_GPU_WORK, .ns = total->cost.ns,
                             .count = (int64_t)total->cost.count});
  }
}

/* Returns FALSE, and does nothing, unless the rank has one GPU to itself and the run is long. */
static gboolean walk_excerpts(Profiling *profiling, const WplRank *rank, WplSpan span,
                              WplExcerptCountFunc *count_excerpts)
{
  WplReport *report = profiling->report;
  WplTrackId gpu = rank->gpus->len == 1 ? g_array_index(rank->gpus, WplTrackId, 0) : 0;
  if (!gpu || wpl_rank_shares_gpu(report, rank, gpu))
    return FALSE;
  WplSpan active = wpl_report_gpu_time(report, gpu, span).active;
  size_t n_wanted = count_excerpts(report, gpu, active);
  if (n_wanted == 0)
    return FALSE;
  g_autoptr(GArray) lanes = wpl_rank_streams(report, rank, gpu);
  g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(guint));
  find_lulls(&(Walk){profiling, gpu, TRUE, .open = open, .is_outline = TRUE}, lanes, span);
  g_autoptr(WplGpuExcerpts) excerpts =
      wpl_excerpts_new(report, gpu, active, profiling->log->judged, n_wanted);
  for (guint i = 0; i < excerpts->items->len && !wpl_progress_is_cancelled(profiling->progress);
       i++)
    walk_excerpt(profiling, lanes, &g_array_index(excerpts->items, WplGpuExcerpt, i));
  fit_work_to_totals(profiling, lanes);
  return TRUE;
}

/* The whole rank */

/* The time before each call is that of the thread that makes it. */
static void walk_host(Profiling *profiling)
{
  const WplCommLog *log = profiling->log;
  int64_t reach = log->judged.start;
  for (guint i = 0; i < log->collectives->len; i++) {
    if (i % EVENTS_BETWEEN_CHECKS == 0 && wpl_progress_is_cancelled(profiling->progress))
      return;
    const WplCollective *each = wpl_collective_at(log, i);
    const WplCommCall *call = wpl_collective_call(log, each);
    WplTrackId thread = wpl_report_track(profiling->report, call->track)->thread;
    if (!call->on_host || !thread)
      continue;
    add_host_time(profiling, thread, 0, judged_part(profiling, (WplSpan){reach, each->span.start}));
    reach = MAX(reach, each->span.end);
  }
}

void wpl_doing_set_line(WplDoing *doing, WplCommLog *log, const WplLexicon *lexicon,
                        const WplCodeLine *line)
{
  if (!line)
    return;
  doing->line =
      (WplCodeLine){wpl_comm_log_text(log, line->file), wpl_comm_log_text(log, line->function),
                    line->line, line->is_function};
  g_autofree char *text =
      lexicon && !lexicon->withholds_source ? wpl_source_text(lexicon->report, line) : NULL;
  doing->text = wpl_comm_log_text(log, text);
}

static int compare_largest_first(const void *first, const void *second)
{
  int64_t a = (*(const Entry *const *)first)->ns, b = (*(const Entry *const *)second)->ns;
  return (a < b) - (a > b);
}

static void keep_largest(const Profiling *profiling)
{
  GArray *doings = profiling->summary->doings;
  int64_t rests[WPL_N_DOINGS] = {0};
  size_t n_texts = 0;
  g_ptr_array_sort(profiling->entries, compare_largest_first);
  for (guint i = 0; i < profiling->entries->len; i++) {
    const Entry *entry = profiling->entries->pdata[i];
    if (i >= MAX_DOINGS) {
      rests[entry->sort] = wpl_add_saturating(rests[entry->sort], entry->ns);
      continue;
    }
    WplDoing doing = {
        .name = wpl_comm_log_text(profiling->log, entry->name ? entry->name->brief : NULL),
        .range = wpl_comm_log_text(profiling->log, entry->range ? entry->range->brief : NULL),
        .ns = entry->ns,
        .count = entry->count,
        .sort = entry->sort,
        .behaviour = entry->name ? entry->name->meaning.behaviour : WPL_DOES_OTHER,
    };
    n_texts += entry->line != NULL;
    wpl_doing_set_line(&doing, profiling->log, n_texts <= MAX_TEXTS ? profiling->lexicon : NULL,
                       entry->line);
    g_array_append_val(doings, doing);
  }
  for (WplDoingSort sort = 0; sort < WPL_N_DOINGS; sort++)
    if (rests[sort])
      g_array_append_vals(doings, &(WplDoing){.ns = rests[sort], .sort = sort}, 1);
}

/* The GPU may have been at work in what looks like a gap. */
static gboolean has_lost_work(WplReport *report, const WplRank *rank)
{
  if (!wpl_report_has_diagnostic(report, WPL_DIAGNOSTIC_LOST_WORK))
    return FALSE;
  for (guint i = 0; i < rank->processes->len; i++) {
    g_autoptr(GArray) lost =
        wpl_find_lost_launches(report, g_array_index(rank->processes, WplTrackId, i));
    if (lost->len > 0)
      return TRUE;
  }
  return FALSE;
}

/* Returns whether the rank communicates mostly on the host. */
static gboolean start_exposures(WplRankSummary *summary, gboolean has_gpu)
{
  const WplCommLog *log = summary->log;
  double host_lead = 0;
  g_array_set_size(summary->exposures, log->calls->len);
  for (guint i = 0; i < log->collectives->len; i++) {
    WplCollective *each = wpl_collective_at(log, i);
    gboolean on_host = wpl_collective_call(log, each)->on_host;
    int64_t *exposed = &g_array_index(summary->exposures, WplExposure, each->call).exposed;
    host_lead += (on_host ? 1 : -1) * (double)each->blocked;
    if (!has_gpu)
      *exposed = wpl_add_saturating(*exposed, each->blocked);
    else if (!on_host)
      each->blocked = 0;
  }
  return host_lead > 0;
}

void wpl_rank_profile(WplLexicon *lexicon, const WplRank *rank, WplSpan span, gboolean has_lines,
                      WplExcerptCountFunc *count_excerpts, WplRankSummary *summary,
                      const WplProgress *progress)
{
  WplReport *report = lexicon->report;
  gboolean on_host = start_exposures(summary, rank->gpus->len > 0);
  g_autoptr(WplLinks) links = wpl_links_new(report);
  g_autoptr(WplCodeLines) lines = wpl_code_lines_new(report);
  g_autoptr(GHashTable) activities =
      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)wpl_activity_free);
  g_autoptr(GHashTable) known = g_hash_table_new(hash_entry, entries_are_equal);
  g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
  Profiling profiling = {
      lexicon,
      report,
      progress,
      summary,
      summary->log,
      links,
      has_lines ? wpl_share_finder_new(report, lines) : NULL,
      activities,
      known,
      entries,
      !on_host,
  };
  if (!count_excerpts || !walk_excerpts(&profiling, rank, span, count_excerpts))
    for (guint i = 0; i < rank->gpus->len; i++)
      walk_gpu(&profiling, rank, i, span);
  if (on_host)
    walk_host(&profiling);
  if (!has_lost_work(report, rank))
    keep_largest(&profiling);
  g_clear_pointer(&profiling.finder, wpl_share_finder_free);
}
