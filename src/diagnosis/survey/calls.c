/* Follows each launching thread from call to call. */
#include "base/bisect.h"
#include "diagnosis/survey/survey-private.h"
#include "report/vocabulary.h"

/* A smaller copy is all latency. The duration decides where a trace gives no size. */
#define MIN_TRANSFER_BYTES 65536
#define MIN_TRANSFER_NS 20000
/* Frameworks wait for a blocking copy with a synchronization that follows at once. */
#define MAX_COMPLETION_NS 100000

#define MIN_POLLS_IN_LOOP 16
#define MAX_POLLING_PAUSE_NS 20000
#define MAX_PARTS_OF_POLLING 32

/* A kernel this long outlasts its launch, unless launches block. */
#define MIN_OUTLASTING_NS 50000
#define MIN_BLOCKING_LAUNCHES 10

static const WplName *name_of(const WplSurvey *survey, const WplNode *node)
{
  return wpl_lexicon_label(survey->lexicon, node->found.event.label);
}

static WplSpan span_of(const WplNode *node)
{
  return (WplSpan){node->found.event.start, node->found.event.end};
}

gboolean wpl_stretch_describe_copy(const WplSurvey *survey, const WplNode *work,
                                   WplStretch *stretch)
{
  WplReport *report = survey->lexicon->report;
  const WplEvent *copy = &work->found.event;
  if (name_of(survey, work)->kind != WPL_KIND_MEMCPY)
    return FALSE;
  WplCopyKind kind = wpl_report_label(report, copy->label)->variant;
  if (kind == WPL_COPY_HOST_TO_DEVICE || kind == WPL_COPY_HOST_TO_ARRAY)
    stretch->detail = WPL_DETAIL_UPLOAD;
  else if (kind == WPL_COPY_DEVICE_TO_HOST || kind == WPL_COPY_ARRAY_TO_HOST)
    stretch->detail = WPL_DETAIL_DOWNLOAD;
  else if (kind != WPL_COPY_PEER_TO_PEER)
    return FALSE;
  stretch->bytes = MAX(0, copy->amount);
  if (copy->amount > 0 ? copy->amount < MIN_TRANSFER_BYTES
                       : copy->end - copy->start < MIN_TRANSFER_NS)
    return TRUE;
  g_autofree WplArgs *args = wpl_report_args(report, copy->args);
  stretch->habit = WPL_HABIT_COPYING;
  stretch->is_pageable =
      g_str_equal(wpl_args_text(args, WPL_ARG_SOURCE_MEMORY, ""), WPL_MEMORY_PAGEABLE) ||
      g_str_equal(wpl_args_text(args, WPL_ARG_DESTINATION_MEMORY, ""), WPL_MEMORY_PAGEABLE);
  return TRUE;
}

/* A thread's nodes, and how far the survey has come. */
typedef struct {
  WplSurveyor surveyor;
  const WplNode *nodes;
  const uint32_t *ids;
  size_t n_ids, at;
  gboolean launches_block;
  int64_t since;         /* the end of the last node that mattered */
  WplErrand last_errand; /* of that node */
  size_t first_stretch;  /* of the interlude */
} Walk;

static const WplNode *node_at(const Walk *walk, size_t at)
{
  return &walk->nodes[walk->ids[at]];
}

static WplMeaning meaning_at(const Walk *walk, size_t at)
{
  const WplNode *node = node_at(walk, at);
  return node->sort == WPL_NODE_CALL ? name_of(walk->surveyor.survey, node)->meaning
                                     : (WplMeaning){0};
}

static void take_completion(Walk *walk, WplStretch *copy)
{
  const WplNode *call = node_at(walk, walk->at);
  WplCodeLines *lines = wpl_places_lines(walk->surveyor.survey->places);
  for (size_t at = walk->at + 1; at < walk->n_ids; at++) {
    const WplNode *next = node_at(walk, at);
    if (next->work != WPL_NO_NODE ||
        next->found.event.start - call->found.event.end > MAX_COMPLETION_NS)
      return;
    if (next->waits != WPL_WAITS_SYNC)
      continue;
    const WplCodeLine *line = wpl_code_line_of_stack(lines, next->found.event.stack);
    if (!(meaning_at(walk, at).traits & WPL_TRAIT_ON_STREAM) ||
        (line && line->is_python && line != wpl_code_line_of_stack(lines, call->found.event.stack)))
      return;
    copy->sync = walk->ids[at];
    copy->span.end = next->found.event.end;
    walk->at = at;
    return;
  }
}

static gboolean naps(const Walk *walk, WplSpan rest)
{
  int64_t start = rest.start, asleep = 0;
  WplIdlePart part;
  for (int i = 0; i < MAX_PARTS_OF_POLLING && rest.start < rest.end; i++) {
    wpl_activity_part(walk->surveyor.activity, rest, &part);
    if (part.cause == WPL_IDLE_BLOCKED && part.name &&
        part.name->meaning.behaviour == WPL_DOES_SLEEP)
      asleep += wpl_span_length(part.span);
    rest.start = part.span.end;
  }
  return asleep > (rest.start - start) / 2;
}

/* A single poll asks and goes on; only a loop of them waits. With sleeps between them, it takes
 * no core, and is a wait like any other. */
static gboolean take_polls(Walk *walk, WplStretch *stretch)
{
  size_t last = walk->at;
  while (last + 1 < walk->n_ids && meaning_at(walk, last + 1).behaviour == WPL_DOES_POLL &&
         node_at(walk, last + 1)->found.event.start - node_at(walk, last)->found.event.end <=
             MAX_POLLING_PAUSE_NS)
    last++;
  if (last + 1 - walk->at < MIN_POLLS_IN_LOOP && node_at(walk, walk->at)->waits != WPL_WAITS_SYNC)
    return FALSE;
  stretch->span.end = node_at(walk, last)->found.event.end;
  stretch->habit = naps(walk, stretch->span) ? WPL_HABIT_SYNCHRONIZING : WPL_HABIT_POLLING;
  walk->at = last;
  return TRUE;
}

static gboolean is_tuning(Walk *walk, const WplNode *call)
{
  const GArray *tunings = walk->surveyor.tunings;
  const WplSpan *all = (const WplSpan *)(void *)tunings->data;
  int64_t time = call->found.event.start;
  size_t at = WPL_FIRST_WHERE(i, 0, tunings->len, all[i].end > time);
  return (at < tunings->len && all[at].start <= time) ||
         wpl_errand_of_stack(walk->surveyor.survey->errands, call->found.event.stack, NULL) >
             WPL_ERRAND_TRACE_JAX;
}

/* These return whether the call is a stretch. */
static gboolean judge_launch(Walk *walk, const WplNode *call, WplStretch *stretch)
{
  if (wpl_stretch_describe_copy(walk->surveyor.survey, &walk->nodes[call->work], stretch)) {
    take_completion(walk, stretch);
    if (stretch->habit != WPL_HABIT_COPYING && call->waits != WPL_WAITS_COPY &&
        stretch->sync == WPL_NO_NODE)
      stretch->habit = WPL_HABIT_LAUNCHING;
    return TRUE;
  }
  if (is_tuning(walk, call))
    return TRUE;
  stretch->detail = WPL_DETAIL_BLOCKING_LAUNCH;
  stretch->span.start =
      CLAMP(walk->nodes[call->work].found.event.start, stretch->span.start, stretch->span.end);
  return walk->launches_block;
}

static gboolean judge_call(Walk *walk, const WplNode *call, WplStretch *stretch)
{
  WplBehaviour does = meaning_at(walk, walk->at).behaviour;
  if (call->work != WPL_NO_NODE)
    return judge_launch(walk, call, stretch);
  if (does == WPL_DOES_POLL)
    return take_polls(walk, stretch);
  if (does != WPL_DOES_ALLOCATE)
    return does == WPL_DOES_SYNC;
  stretch->habit = WPL_HABIT_ALLOCATING;
  stretch->detail = call->waits == WPL_WAITS_FREE ? WPL_DETAIL_FREE : WPL_DETAIL_NONE;
  return TRUE;
}

/* A short time between two calls of one errand is the errand's too. */
static void reach(Walk *walk, int64_t time, uint32_t id, const WplStretch *next)
{
  WplSpan span = {walk->since, time};
  if (span.end - span.start >= WPL_LONG_STRETCH_NS) {
    wpl_survey_host_time(&walk->surveyor, span, id);
  } else if (next && next->errand && next->errand == walk->last_errand &&
             next->habit == wpl_habit_of_errand(next->errand) && span.start < span.end) {
    WplStretch between = wpl_stretch_begin(&walk->surveyor, span, next->habit);
    between.errand = next->errand;
    between.line = next->line;
    wpl_stretch_add(&walk->surveyor, &between);
  }
  walk->last_errand = next ? next->errand : WPL_ERRAND_NONE;
}

static void end_interlude(Walk *walk)
{
  WplSurvey *survey = walk->surveyor.survey;
  if (walk->first_stretch == survey->stretches->len)
    return;
  wpl_survey_adopt_copies(&walk->surveyor, walk->first_stretch);
  wpl_survey_interlude(survey, walk->first_stretch);
  walk->first_stretch = survey->stretches->len;
  survey->n_interludes++;
}

/* Logging a number waits for the GPU, but that is a matter of waiting and not of output. */
static void add_call(Walk *walk, const WplNode *call, WplStretch *stretch)
{
  wpl_stretch_place(&walk->surveyor, stretch, call->found.event.start, call->found.event.stack);
  WplHabit habit = wpl_habit_of_errand(stretch->errand);
  gboolean is_bulk = stretch->habit == WPL_HABIT_COPYING;
  if (habit != WPL_N_HABITS && (habit != WPL_HABIT_WRITING || is_bulk) &&
      (habit != WPL_HABIT_PREPARING || !is_bulk) && habit != WPL_HABIT_AWAITING_INPUT)
    stretch->habit = habit;
  stretch->name = name_of(walk->surveyor.survey, call);
  stretch->event = call->found.ref;
  reach(walk, call->found.event.start, stretch->call, stretch);
  wpl_stretch_add(&walk->surveyor, stretch);
  if (stretch->habit == WPL_HABIT_SYNCHRONIZING)
    wpl_survey_late_return(&walk->surveyor, stretch->span);
  walk->since = stretch->span.end;
}

static void add_launch(Walk *walk, const WplNode *call)
{
  uint32_t id = walk->ids[walk->at];
  reach(walk, call->found.event.start, id, NULL);
  walk->since = call->found.event.end;
  if (walk->since - call->found.event.start >= WPL_LONG_STRETCH_NS &&
      call->waits == WPL_WAITS_NEVER &&
      meaning_at(walk, walk->at).behaviour != WPL_DOES_GRAPH_LAUNCH)
    wpl_survey_host_time(&walk->surveyor, span_of(call), WPL_NO_NODE);
  if (WPL_KIND_BIT(name_of(walk->surveyor.survey, &walk->nodes[call->work])->kind) &
      WPL_KINDS_COMPUTE)
    end_interlude(walk);
}

/* The replay ends with the next step's first launch, but lacks its work. If that is an upload, it
 * still tells what the time before it was for. */
static void end_last_interlude(Walk *walk)
{
  WplSurveyor *surveyor = &walk->surveyor;
  WplSurvey *survey = surveyor->survey;
  size_t at = walk->n_ids - 1;
  while (at > 0 && node_at(walk, at)->sort != WPL_NODE_CALL)
    at--;
  const WplNode *call = node_at(walk, at);
  g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(WplFound));
  if (call->sort == WPL_NODE_CALL && !call->is_in_span && call->work == WPL_NO_NODE)
    wpl_links_work(surveyor->links, call->found.ref.lane, &call->found.event, found);
  WplStretch upload = wpl_stretch_begin(surveyor, span_of(call), WPL_HABIT_LAUNCHING);
  if (found->len == 0 ||
      !wpl_stretch_describe_copy(survey, &(WplNode){.found = g_array_index(found, WplFound, 0)},
                                 &upload) ||
      upload.detail != WPL_DETAIL_UPLOAD) {
    end_interlude(walk);
    return;
  }
  upload.call = walk->ids[at];
  wpl_stretch_place(surveyor, &upload, call->found.event.start, call->found.event.stack);
  wpl_survey_adopt_copies(surveyor, walk->first_stretch);
  g_array_append_val(survey->stretches, upload);
  wpl_survey_interlude(survey, walk->first_stretch);
  g_array_set_size(survey->stretches, survey->stretches->len - 1);
  survey->n_interludes++;
}

static void walk_thread(Walk *walk)
{
  for (; walk->at < walk->n_ids; walk->at++) {
    uint32_t id = walk->ids[walk->at];
    const WplNode *node = node_at(walk, walk->at);
    WplStretch stretch = wpl_stretch_begin(&walk->surveyor, span_of(node), WPL_HABIT_SYNCHRONIZING);
    stretch.call = id;
    stretch.work = node->work;
    if (node->waits == WPL_WAITS_THREAD &&
        !wpl_survey_awaits_copy(&walk->surveyor, span_of(node))) {
      reach(walk, node->found.event.start, id, NULL);
      walk->since = node->found.event.end;
      end_interlude(walk);
    } else if (node->sort == WPL_NODE_CALL && judge_call(walk, node, &stretch)) {
      add_call(walk, node, &stretch);
      if (stretch.detail == WPL_DETAIL_BLOCKING_LAUNCH)
        end_interlude(walk);
    } else if (node->work != WPL_NO_NODE) {
      add_launch(walk, node);
    }
  }
  /* Other threads may just have nothing more to do. */
  if (walk->surveyor.is_alone || walk->surveyor.id == walk->surveyor.main)
    reach(walk, wpl_replay_extent(walk->surveyor.item->replay).end, walk->ids[walk->n_ids - 1],
          NULL);
  end_last_interlude(walk);
}

/* cuDNN's tuning lasts from the start of its operator to the last wait in that. */
static void find_tunings(Walk *walk)
{
  WplSurveyor *surveyor = &walk->surveyor;
  GArray *tunings = surveyor->tunings;
  for (size_t at = 0; at < walk->n_ids; at++) {
    const WplNode *call = node_at(walk, at);
    if (call->waits != WPL_WAITS_SYNC || !(meaning_at(walk, at).traits & WPL_TRAIT_ON_EVENT))
      continue;
    const WplOpenRanges *open =
        wpl_activity_context(surveyor->activity, call->found.event.start)->open;
    for (size_t i = 0; i < open->n_items; i++) {
      const WplEvent *range = open->items[i].event;
      if (!wpl_operator_waits_to_tune(
              wpl_report_label(surveyor->survey->lexicon->report, range->label)))
        continue;
      if (tunings->len && g_array_index(tunings, WplSpan, tunings->len - 1).start == range->start)
        g_array_set_size(tunings, tunings->len - 1);
      g_array_append_vals(tunings, &(WplSpan){range->start, call->found.event.end}, 1);
      break;
    }
  }
}

/* As CUDA_LAUNCH_BLOCKING makes them. */
gboolean wpl_survey_launches_block(const WplSurvey *survey, const WplSurveyed *item)
{
  unsigned n_long = 0, n_blocking = 0;
  for (const WplNode *work = item->nodes; work < item->nodes + item->n_work; work++) {
    if (work->launch == WPL_NO_NODE ||
        work->found.event.end - work->found.event.start < MIN_OUTLASTING_NS ||
        name_of(survey, work)->kind != WPL_KIND_KERNEL)
      continue;
    const WplEvent *launch = &item->nodes[work->launch].found.event;
    n_long++;
    n_blocking += launch->start <= work->found.event.start && launch->end >= work->found.event.end;
  }
  return n_blocking >= MIN_BLOCKING_LAUNCHES && n_blocking > n_long - n_long / 10;
}

void wpl_survey_unlaunched_copies(WplSurvey *survey, uint32_t index)
{
  const WplSurveyed *item = &survey->items[index];
  WplSurveyor surveyor = {survey, index, item, .counted = wpl_replay_span(item->replay)};
  for (uint32_t id = 0; id < item->n_work; id++) {
    const WplNode *work = &item->nodes[id];
    if (work->launch != WPL_NO_NODE || !work->is_in_span)
      continue;
    WplStretch copy = wpl_stretch_begin(&surveyor, span_of(work), WPL_HABIT_LAUNCHING);
    if (!wpl_stretch_describe_copy(survey, work, &copy) || copy.habit != WPL_HABIT_COPYING)
      continue;
    copy.work = id;
    copy.event = work->found.ref;
    wpl_stretch_add(&surveyor, &copy);
    survey->n_interludes++;
  }
}

void wpl_survey_calls(WplSurveyor *surveyor, const GArray *ids, gboolean launches_block)
{
  Walk walk = {*surveyor,
               surveyor->item->nodes,
               (const uint32_t *)(void *)ids->data,
               ids->len,
               .launches_block = launches_block,
               .since = wpl_replay_extent(surveyor->item->replay).start,
               .first_stretch = surveyor->survey->stretches->len};
  if (!surveyor->is_alone && surveyor->id != surveyor->main)
    walk.since = MAX(walk.since, node_at(&walk, 0)->found.event.start);
  find_tunings(&walk);
  walk_thread(&walk);
}
