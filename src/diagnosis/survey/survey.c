/* Finds the threads to survey in each replay. */
#include "base/bisect.h"
#include "diagnosis/ledger.h"
#include "diagnosis/survey/survey-private.h"
#include "report/totals.h"

#define MAX_FRAMEWORK_LOOKS 256

/* The host is ahead of the GPU, so its part of the span begins and ends sooner. */
static WplSpan find_counted_time(const WplSurvey *survey, const WplSurveyed *item)
{
  WplSpan counted = wpl_replay_span(item->replay);
  gboolean has_begun = FALSE;
  for (const WplNode *call = item->nodes + item->n_work;
       call < item->nodes + item->n_nodes && call->sort == WPL_NODE_CALL; call++) {
    if (call->is_in_span && !has_begun)
      counted.start = MIN(counted.start, call->found.event.start);
    has_begun |= call->is_in_span;
    if (has_begun && !call->is_in_span &&
        wpl_report_track(survey->lexicon->report, call->thread)->process == survey->process)
      return (WplSpan){counted.start, MIN(counted.end, call->found.event.start)};
  }
  return counted;
}

typedef struct {
  WplTrackId id, process;
  GArray *ids; /* of uint32_t, by time */
} Launcher;

static void clear_launcher(void *data)
{
  g_array_unref(((Launcher *)data)->ids);
}

/* A thread's last node has its highest id. */
static GArray *list_launchers(const WplSurvey *survey, const WplSurveyed *item)
{
  GArray *launchers = g_array_new(FALSE, FALSE, sizeof(Launcher));
  g_array_set_clear_func(launchers, clear_launcher);
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  for (uint32_t last = item->n_nodes;
       last-- > item->n_work && item->nodes[last].sort != WPL_NODE_CALL;) {
    WplTrackId thread = item->nodes[last].thread;
    if (!g_hash_table_add(seen, GUINT_TO_POINTER(thread)))
      continue;
    guint count = 0, n_launches = 0;
    for (uint32_t id = last; id != WPL_NO_NODE; id = item->nodes[id].previous, count++)
      n_launches += item->nodes[id].work != WPL_NO_NODE;
    if (!n_launches)
      continue;
    Launcher launcher = {thread, wpl_report_track(survey->lexicon->report, thread)->process,
                         g_array_set_size(g_array_new(FALSE, FALSE, sizeof last), count)};
    for (uint32_t id = last; id != WPL_NO_NODE; id = item->nodes[id].previous)
      g_array_index(launcher.ids, uint32_t, --count) = id;
    g_array_append_val(launchers, launcher);
  }
  Launcher *all = (Launcher *)(void *)launchers->data;
  for (guint i = 0; i < launchers->len / 2; i++) {
    Launcher first = all[i];
    all[i] = all[launchers->len - 1 - i];
    all[launchers->len - 1 - i] = first;
  }
  return launchers;
}

static void open_surveyor(WplSurveyor *surveyor)
{
  surveyor->activity = wpl_activity_new(surveyor->survey->lexicon, surveyor->id, surveyor->lender);
  surveyor->tunings = g_array_new(FALSE, FALSE, sizeof(WplSpan));
  surveyor->calls = g_array_new(FALSE, FALSE, sizeof(WplLabelId));
}

static void close_surveyor(WplSurveyor *surveyor)
{
  wpl_activity_free(surveyor->activity);
  g_array_unref(surveyor->tunings);
  g_array_unref(surveyor->calls);
}

/* The launching threads of one process. */
typedef struct {
  WplTrackId main;
  guint count;
  gboolean main_launches;
} Crew;

/* Of Crew, by process. */
static GHashTable *find_crews(WplReport *report, const GArray *launchers)
{
  GHashTable *crews = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  for (guint i = 0; i < launchers->len; i++) {
    const Launcher *thread = &g_array_index(launchers, Launcher, i);
    Crew *crew = g_hash_table_lookup(crews, GUINT_TO_POINTER(thread->process));
    if (!crew) {
      crew = g_memdup2(&(Crew){wpl_main_thread(report, thread->process)}, sizeof *crew);
      g_hash_table_insert(crews, GUINT_TO_POINTER(thread->process), crew);
    }
    crew->count++;
    crew->main_launches |= thread->id == crew->main;
  }
  return crews;
}

/* Such as the threads that copy for JAX. They mostly sleep, which a trace of calls does not show.
 */
static gboolean is_of_pool(WplReport *report, const Crew *crew, WplTrackId thread)
{
  return crew->main_launches && wpl_python_call_track(report, crew->main) &&
         !wpl_python_call_track(report, thread) &&
         !wpl_report_child(report, thread, WPL_TRACK_OPERATORS) &&
         !wpl_report_child(report, thread, WPL_TRACK_SAMPLES);
}

static void survey_item(WplSurvey *survey, uint32_t index, WplLinks *links)
{
  const WplSurveyed *item = &survey->items[index];
  g_autoptr(GArray) launchers = list_launchers(survey, item);
  const Launcher *all = (const Launcher *)(void *)launchers->data;
  g_autoptr(GHashTable) crews = find_crews(survey->lexicon->report, launchers);
  WplSpan counted = find_counted_time(survey, item);
  gboolean block = wpl_survey_launches_block(survey, item);
  g_autoptr(GArray) delegated = wpl_survey_delegated_copies(survey, item);
  size_t first = survey->stretches->len;
  for (const Launcher *thread = all; thread < all + launchers->len; thread++) {
    const Crew *crew = g_hash_table_lookup(crews, GUINT_TO_POINTER(thread->process));
    WplSurveyor surveyor = {survey,
                            index,
                            item,
                            thread->id,
                            crew->main,
                            wpl_links_main_thread(links, thread->process),
                            .is_alone = crew->count == 1,
                            .main_launches = crew->main_launches,
                            .is_of_pool = is_of_pool(survey->lexicon->report, crew, thread->id),
                            .counted =
                                thread->process == survey->process ? counted : (WplSpan){0, -1},
                            .links = links,
                            .origins = item->origins,
                            .delegated = delegated};
    open_surveyor(&surveyor);
    wpl_survey_calls(&surveyor, thread->ids, block);
    close_surveyor(&surveyor);
  }
  if (launchers->len > 1)
    wpl_survey_count_once(survey, first, delegated);
  wpl_survey_unlaunched_copies(survey, index);
}

/* 0 if no thread waits for a lock. */
static WplTrackId find_most_locked_thread(WplLexicon *lexicon)
{
  WplReport *report = lexicon->report;
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(report, 0, WPL_KIND_BIT(WPL_KIND_OSRT), lanes);
  g_autoptr(WplLedger) waits = wpl_ledger_new();
  for (guint i = 0; i < lanes->len; i++) {
    const WplLane *lane = wpl_report_lane(report, g_array_index(lanes, WplLaneId, i));
    WplLedgerKey key = {.track = wpl_report_track(report, lane->track)->thread};
    g_autoptr(GArray) totals =
        wpl_report_totals(report, &lane->id, 1, WPL_SPAN_ALL, WPL_EDGES_WHOLE, NULL);
    for (guint j = 0; j < totals->len; j++) {
      const WplLabelTotal *total = &g_array_index(totals, WplLabelTotal, j);
      if (wpl_lexicon_label(lexicon, total->label)->meaning.behaviour == WPL_DOES_LOCK)
        wpl_cost_add(wpl_ledger_at(waits, key), total->durations.total, lane->span,
                     (WplEventRef){0});
    }
  }
  return wpl_ledger_top(waits, WPL_BY_TRACK, NULL).key.track;
}

/* With no GPU to wait for them, threads matter only as far as they wait for each other. */
static void survey_host(WplSurvey *survey, WplSpan span)
{
  WplTrackId thread = find_most_locked_thread(survey->lexicon);
  if (!thread)
    return;
  g_autoptr(WplOrigins) origins =
      wpl_origins_new(survey->lexicon->report, wpl_places_lines(survey->places), span);
  WplSurveyor surveyor = {survey, .id = thread, .counted = span, .origins = origins};
  open_surveyor(&surveyor);
  wpl_survey_locks(&surveyor, span);
  close_surveyor(&surveyor);
}

static WplFramework find_framework(WplReport *report, const WplReplaySample *sample)
{
  uint32_t n_nodes = 0;
  const WplNode *nodes =
      sample->n_items ? wpl_replay_nodes(sample->items[0].replay, &n_nodes) : NULL;
  WplFramework found = WPL_FRAMEWORK_NONE;
  for (uint32_t id = 0; id < MIN(n_nodes, MAX_FRAMEWORK_LOOKS) && nodes[id].sort == WPL_NODE_WORK;
       id++) {
    uint32_t launch = nodes[id].launch;
    WplFramework own =
        wpl_framework_of_work(report, nodes[id].found.event.label,
                              launch == WPL_NO_NODE ? 0 : nodes[launch].found.event.stack);
    found = MAX(found, own);
  }
  return found == WPL_FRAMEWORK_PYTHON && wpl_report_has_cupy(report) ? WPL_FRAMEWORK_CUPY : found;
}

WplSurvey *wpl_survey_new(WplLexicon *lexicon, const WplSteps *steps, WplSpan span,
                          const WplReplaySample *sample, WplPlaces *places)
{
  WplReport *report = lexicon->report;
  WplSurvey *survey = g_new(WplSurvey, 1);
  *survey = (WplSurvey){lexicon,
                        steps->gpu,
                        steps->process,
                        places,
                        wpl_places_errands(places),
                        find_framework(report, sample),
                        g_new(WplSurveyed, sample->n_items),
                        sample->n_items,
                        g_array_new(FALSE, FALSE, sizeof(WplStretch))};
  g_autoptr(WplLinks) links = wpl_links_new(report);
  for (uint32_t i = 0; i < sample->n_items; i++) {
    const WplReplay *replay = sample->items[i].replay;
    WplSurveyed *item = &survey->items[i];
    *item = (WplSurveyed){
        replay, .weight = sample->items[i].weight,
        .idle = g_array_new(FALSE, FALSE, sizeof(WplLull)),
        .uncomputed = g_array_new(FALSE, FALSE, sizeof(WplLull)),
        .origins = wpl_origins_new(report, wpl_places_lines(places), wpl_replay_extent(replay))};
    const WplNode *nodes = item->nodes = wpl_replay_nodes(replay, &item->n_nodes);
    item->n_work = WPL_FIRST_WHERE(id, 0, item->n_nodes, nodes[id].sort != WPL_NODE_WORK);
    wpl_survey_lulls(survey, item);
    survey_item(survey, i, links);
  }
  if (!steps->gpu)
    survey_host(survey, span);
  wpl_survey_downloads(survey);
  wpl_survey_unsampled(survey);
  wpl_survey_collections(survey);
  wpl_survey_repeats(survey);
  return survey;
}

void wpl_survey_free(WplSurvey *survey)
{
  for (WplSurveyed *item = survey->items; item < survey->items + survey->n_items; item++) {
    g_array_unref(item->idle);
    g_array_unref(item->uncomputed);
    wpl_origins_free(item->origins);
  }
  g_free(survey->items);
  g_array_unref(survey->stretches);
  g_free(survey);
}
