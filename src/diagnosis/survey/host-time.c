/* The stretches between a thread's CUDA calls. */
#include "diagnosis/survey/survey-private.h"
#include "report/cursor.h"
#include "semantics/edges.h"
#include "semantics/operators/kernel-traits.h"

#define GIL_SEARCH_DEPTH 6
/* A part is cut into at most so many stretches, by its samples or by looks at Python's calls. */
#define MAX_PIECES 64
#define PROBE_INTERVAL_NS 200000

/* Up to this, time in a framework's code, or on the line that launches next, is the framework's. */
#define MAX_FRAMEWORK_NS 2000000
/* A wait that ends this soon after the GPU ran dry was for the GPU. */
#define MAX_RELAY_NS 500000
/* With so many launches on other threads meanwhile, it was their turn. */
#define MIN_TURN 3

/* So far back, a preempted thread's last sample is looked for. */
#define MAX_PREEMPTION_NS 500000000

/* Other threads' lines explain a wait if they have one part in this many of it. */
#define EXPLAINING_FRACTION 6

#define MAX_LOCK_WAITS 100000

/* The time between two nodes that matter. */
typedef struct {
  WplSpan span;
  uint32_t last;
  const WplCodeLine *next_line; /* of the launch that ends it */
  /* Whose activity is read. It is the main thread's where the launching one waits for that. */
  WplSurveyor *source;
  int64_t coreless; /* the time for which the launching thread is known to be preempted */
  /* It follows a wait for the GPU, or leads to a graph's launch. So it is the program's turn to
   * work, and no graph would take that away. */
  gboolean is_beyond_graphs;
} Interval;

/* The time within `span` for which the thread is preempted, and the longest part of that. */
static WplCost find_preemption(WplReport *report, WplTrackId thread, WplSpan span)
{
  WplCost cost = {0};
  const WplTrack *states = wpl_report_child(report, thread, WPL_TRACK_SCHED);
  if (!states || !states->n_lanes)
    return cost;
  g_auto(WplCursor) cursor = wpl_cursor_open(report, states->first_lane, span);
  for (const WplEvent *state; (state = wpl_cursor_next(&cursor));) {
    WplSpan part = {MAX(state->start, span.start), MIN(state->end, span.end)};
    if (part.start < part.end &&
        wpl_report_label(report, state->label)->variant == WPL_THREAD_PREEMPTED)
      wpl_cost_add(&cost, part.end - part.start, part, wpl_cursor_ref(&cursor));
  }
  return cost;
}

/* Short calls have no stack, and are taken for what the long ones were. */
static gboolean waits_for_gil(WplSurveyor *surveyor, const WplIdlePart *part)
{
  WplReport *report = surveyor->survey->lexicon->report;
  WplStackId id = part->event->stack;
  if (wpl_part_waits_for_gil(part))
    return TRUE;
  if (!id)
    return part->name && part->name == surveyor->gil_call;
  for (int depth = 0; id && depth < GIL_SEARCH_DEPTH; depth++) {
    if (wpl_frame_meaning(report, id).traits & WPL_TRAIT_TAKES_GIL) {
      surveyor->gil_call = part->name;
      return TRUE;
    }
    id = wpl_report_frame(report, id)->caller;
  }
  return FALSE;
}

static gboolean is_others_turn(const WplSurveyor *surveyor, WplSpan span)
{
  const WplSurveyed *item = surveyor->item;
  if (surveyor->is_alone)
    return FALSE;
  const WplReport *report = surveyor->survey->lexicon->report;
  WplTrackId process = wpl_report_track(report, surveyor->id)->process;
  const WplNode *nodes = item->nodes;
  int n_launches = 0;
  WplNodeRange calls = wpl_replay_calls_within(item->replay, span);
  for (uint32_t id = calls.first; id < calls.end && n_launches < MIN_TURN; id++)
    n_launches += nodes[id].work != WPL_NO_NODE && nodes[id].thread != surveyor->id &&
                  wpl_report_track(report, nodes[id].thread)->process == process;
  return n_launches == MIN_TURN;
}

/* The replay's node for a wait that lasts past `time`; WPL_NO_NODE if it has none. */
static uint32_t find_wait(const WplSurveyor *surveyor, const Interval *interval, int64_t time)
{
  const WplNode *nodes = surveyor->item->nodes;
  uint32_t id = interval->last;
  while (id != WPL_NO_NODE && nodes[id].found.event.start > time)
    id = nodes[id].previous;
  return id != WPL_NO_NODE && nodes[id].sort == WPL_NODE_HANDOVER &&
                 nodes[id].found.event.end > time
             ? id
             : WPL_NO_NODE;
}

/* As in JAX, where another thread passes on the news that the GPU is done. */
static gboolean waits_for_gpu(const WplSurveyor *surveyor, const WplEvent *wait)
{
  WplSpan span = {wait->start, wait->end};
  int64_t idle = wpl_lulls_within(surveyor->item->idle, span);
  return wpl_lulls_within(surveyor->item->idle, (WplSpan){span.end - 1, span.end}) > 0 &&
         idle <= MIN(MAX_RELAY_NS, (span.end - span.start) / 4);
}

/* NULL unless the thread has been preempted for most of the time since that sample. */
static const WplCodeLine *line_of_last_sample(const WplSurvey *survey, WplTrackId thread,
                                              int64_t time)
{
  WplReport *report = survey->lexicon->report;
  const WplTrack *samples = wpl_report_child(report, thread, WPL_TRACK_SAMPLES);
  if (!samples || !samples->n_lanes)
    return NULL;
  g_auto(WplCursor) cursor =
      wpl_cursor_open(report, samples->first_lane, (WplSpan){time - MAX_PREEMPTION_NS, time});
  WplEvent last = {0};
  for (const WplEvent *sample; (sample = wpl_cursor_next(&cursor));)
    last = *sample;
  WplSpan since = {last.start, time};
  return last.stack && 2 * find_preemption(report, thread, since).ns > wpl_span_length(since)
             ? wpl_code_line_of_stack(wpl_places_lines(survey->places), last.stack)
             : NULL;
}

/* The line that others ran most while this thread waited for them. Workers that are hardly ever on
 * a line spend their time on something else, such as passing data around. */
static void follow_wait(WplSurveyor *source, const WplIdlePart *part, WplStretch *stretch)
{
  const GArray *shares = wpl_places_shares(source->survey->places, source->id, part);
  const WplLineShare *all = (const WplLineShare *)(void *)shares->data, *top = NULL;
  guint stride = shares->len / MAX_PIECES + 1;
  int64_t most = 0, explained = 0;
  for (guint i = 0; i < shares->len; i++)
    explained += all[i].ns;
  for (guint i = 0; i < shares->len && all[i].is_elsewhere; i += stride) {
    int64_t ns = 0;
    for (guint k = i; k < shares->len; k++)
      ns += all[k].line == all[i].line ? all[k].ns : 0;
    top = ns > most ? &all[i] : top;
    most = MAX(most, ns);
  }
  if (stretch->habit == WPL_HABIT_AWAITING_GIL) {
    stretch->line = NULL;
    /* A logger's own thread works on what it was given. */
    if (top && top->line->owner != WPL_CODE_USER &&
        wpl_errand_of_stack(source->survey->errands, top->stack, NULL) == WPL_ERRAND_OUTPUT) {
      stretch->habit = WPL_HABIT_WRITING;
      stretch->errand = WPL_ERRAND_OUTPUT;
      stretch->detail = WPL_DETAIL_LOGGER;
      return;
    }
  }
  if (top && (stretch->habit != WPL_HABIT_AWAITING_INPUT ||
              explained >= wpl_span_length(part->span) / EXPLAINING_FRACTION)) {
    stretch->line = top->line;
    stretch->is_elsewhere = TRUE;
  }
  /* A holder without a core is not sampled, and stays where it was. */
  if (stretch->habit == WPL_HABIT_AWAITING_GIL && !stretch->line && part->peer) {
    stretch->line = line_of_last_sample(source->survey, part->peer, part->span.end);
    stretch->is_elsewhere = stretch->line != NULL;
  }
}

/* For a wait that nothing else explains. WPL_N_HABITS leaves it out. */
static WplHabit judge_wait(WplSurveyor *surveyor, const Interval *interval, const WplIdlePart *part,
                           WplStretch *stretch)
{
  uint32_t node = find_wait(surveyor, interval, part->span.start);
  WplCodeLines *lines = wpl_places_lines(surveyor->survey->places);
  if (stretch->line && wpl_stack_handovers(lines, stretch->stack, stretch->line))
    return WPL_HABIT_AWAITING_INPUT;
  if (wpl_edge_awaits_python_lock(surveyor->survey->lexicon->report, part->event->stack))
    return WPL_HABIT_LOCKING;
  if (stretch->errand == WPL_ERRAND_AWAIT_GPU || waits_for_gpu(surveyor, part->event)) {
    stretch->call = node;
    return WPL_HABIT_SYNCHRONIZING;
  }
  if (node != WPL_NO_NODE && surveyor->item->nodes[node].waits == WPL_WAITS_INPUT) {
    stretch->errand = WPL_ERRAND_LOADER;
    return WPL_HABIT_AWAITING_INPUT;
  }
  if (is_others_turn(surveyor, (WplSpan){part->event->start, part->event->end}) ||
      (surveyor->id != surveyor->main && surveyor->main_launches && !stretch->line))
    return WPL_N_HABITS;
  /* Calls that wait for input are traced, and have a stack of their own. */
  return stretch->stack && !part->event->stack ? WPL_HABIT_COMPUTING : WPL_HABIT_AWAITING_INPUT;
}

static WplHabit judge_blocked(WplSurveyor *surveyor, const Interval *interval,
                              const WplIdlePart *part, WplStretch *stretch)
{
  WplBehaviour does = part->name ? part->name->meaning.behaviour : WPL_DOES_WAIT;
  if (part->unexplained) {
    stretch->detail = WPL_DETAIL_UNEXPLAINED;
    return WPL_HABIT_PREEMPTED;
  }
  if (part->context == WPL_DOES_LOCK ||
      ((does == WPL_DOES_WAIT || does == WPL_DOES_LOCK) && waits_for_gil(interval->source, part)))
    return WPL_HABIT_AWAITING_GIL;
  if (!stretch->errand)
    stretch->errand = wpl_errand_of_label(surveyor->survey->errands, part->event->label);
  if (wpl_habit_of_errand(stretch->errand) != WPL_N_HABITS)
    return wpl_habit_of_errand(stretch->errand);
  if (part->context == WPL_DOES_FETCH_INPUT)
    return WPL_HABIT_AWAITING_INPUT;
  if (part->context == WPL_DOES_COMMUNICATE || does == WPL_DOES_COMMUNICATE)
    return WPL_HABIT_COMMUNICATING;
  switch (does) {
  case WPL_DOES_LOCK:
    return WPL_HABIT_LOCKING;
  case WPL_DOES_POLL:
    return WPL_HABIT_SPINNING;
  case WPL_DOES_SLEEP:
    return WPL_HABIT_SLEEPING;
  case WPL_DOES_READ:
    return stretch->line && wpl_stack_handovers(wpl_places_lines(surveyor->survey->places),
                                                stretch->stack, stretch->line)
               ? WPL_HABIT_AWAITING_INPUT
               : WPL_HABIT_READING;
  case WPL_DOES_WRITE:
    return WPL_HABIT_WRITING;
  case WPL_DOES_WAIT:
    return judge_wait(surveyor, interval, part, stretch);
  default:
    return WPL_HABIT_COMPUTING;
  }
}

/* The innermost; NULL if the thread is in none, or in a range within it. */
static const WplName *find_operator(WplSurveyor *surveyor, int64_t time)
{
  const WplOpenRanges *open = wpl_activity_context(surveyor->activity, time)->open;
  const WplName *name = open->n_items
                            ? wpl_lexicon_label(surveyor->survey->lexicon,
                                                open->items[open->n_items - 1].event->label)
                            : NULL;
  return name && name->kind == WPL_KIND_OPERATOR ? name : NULL;
}

/* A long time in one of those is work on tensors that are on the host. */
static gboolean is_in_own_operator(WplSurveyor *surveyor, int64_t time)
{
  const WplName *name = find_operator(surveyor, time);
  return name && wpl_operator_is_built_in(name->text);
}

/* Where no line tells a framework's own work from the program's, a short stretch is the former. */
static gboolean is_frameworks(const Interval *interval, const WplStretch *stretch)
{
  const WplCodeLine *line = stretch->line;
  const WplSurvey *survey = interval->source->survey;
  WplFramework called =
      line ? wpl_framework_under(survey->lexicon->report, wpl_places_lines(survey->places),
                                 stretch->stack, line)
           : WPL_FRAMEWORK_NONE;
  int64_t length = interval->span.end - interval->span.start - interval->coreless;
  if (interval->coreless > 0 && length < WPL_LONG_STRETCH_NS)
    return TRUE;
  if (wpl_stack_is_steering(survey->errands, stretch->stack) &&
      !is_in_own_operator(interval->source, stretch->span.start))
    return TRUE;
  /* Outside jax.jit, JAX's transformations run as Python however long they take. */
  if (length > MAX_FRAMEWORK_NS)
    return called == WPL_FRAMEWORK_JAX && survey->framework == WPL_FRAMEWORK_JAX;
  if (called >= WPL_FRAMEWORK_TRITON)
    return TRUE;
  if (!line && !interval->next_line && survey->framework != WPL_FRAMEWORK_NONE &&
      !interval->is_beyond_graphs)
    return TRUE;
  return (line && line == interval->next_line && line->is_python && !line->is_function) ||
         find_operator(interval->source, stretch->span.start);
}

static WplHabit judge_running(const Interval *interval, const WplIdlePart *part,
                              const WplStretch *stretch)
{
  WplBehaviour does = stretch->name ? stretch->name->meaning.behaviour : WPL_DOES_OTHER;
  if (wpl_habit_of_errand(stretch->errand) != WPL_N_HABITS)
    return wpl_habit_of_errand(stretch->errand);
  if (part->context == WPL_DOES_FETCH_INPUT)
    return WPL_HABIT_AWAITING_INPUT;
  if (part->context == WPL_DOES_COMMUNICATE)
    return WPL_HABIT_COMMUNICATING;
  if (part->context == WPL_DOES_LOCK)
    return WPL_HABIT_AWAITING_GIL;
  if (does == WPL_DOES_LOAD_CODE)
    return WPL_HABIT_COMPILING;
  if (does == WPL_DOES_POLL && part->cause == WPL_IDLE_CPU)
    return WPL_HABIT_SPINNING;
  return is_frameworks(interval, stretch) ? WPL_HABIT_LAUNCHING : WPL_HABIT_COMPUTING;
}

static void add_running(WplSurveyor *surveyor, const Interval *interval, const WplIdlePart *part,
                        WplStretch *stretch)
{
  stretch->habit = judge_running(interval, part, stretch);
  if (wpl_stack_line_only_starts_loop(surveyor->survey->errands, stretch->stack))
    stretch->line = NULL;
  stretch->share = (float)(1 - part->coreless);
  if (wpl_span_length(interval->span) <= MAX_FRAMEWORK_NS)
    stretch->next_line = interval->next_line;
  wpl_stretch_add(surveyor, stretch);
  if (part->coreless == 0)
    return;
  stretch->habit = WPL_HABIT_PREEMPTED;
  stretch->detail = WPL_DETAIL_ESTIMATED;
  stretch->share = (float)part->coreless;
  wpl_stretch_add(surveyor, stretch);
}

static WplStretch begin_part(const WplSurveyor *surveyor, const WplIdlePart *part, WplSpan span)
{
  WplStretch stretch = wpl_stretch_begin(surveyor, span, WPL_HABIT_COMPUTING);
  stretch.name = part->name;
  stretch.range = part->range;
  stretch.peer = part->peer;
  stretch.event = part->culprit;
  return stretch;
}

/* Samples are evenly spaced, so each stands for an equal piece. FALSE if the part has none. */
static gboolean split_by_samples(WplSurveyor *surveyor, const Interval *interval,
                                 const WplIdlePart *part)
{
  WplLexicon *lexicon = surveyor->survey->lexicon;
  const WplTrack *track =
      wpl_report_child(lexicon->report, interval->source->id, WPL_TRACK_SAMPLES);
  if (!part->name || part->name->kind != WPL_KIND_SAMPLE || !track || !track->n_lanes)
    return FALSE;
  WplIndexRange range = wpl_report_lane_range(lexicon->report, track->first_lane, part->span);
  uint64_t n_samples = range.end - range.first, n_pieces = MIN(n_samples, MAX_PIECES);
  WplSpan rest = part->span;
  for (uint64_t i = 0; i < n_pieces; i++) {
    WplSpan span = {rest.start, rest.start + (rest.end - rest.start) / (int64_t)(n_pieces - i)};
    WplStretch stretch = begin_part(surveyor, part, span);
    WplEvent sample;
    stretch.event =
        (WplEventRef){track->first_lane, range.first + (2 * i + 1) * n_samples / (2 * n_pieces)};
    if (!wpl_report_event(lexicon->report, stretch.event, &sample))
      break;
    stretch.name = wpl_lexicon_sample(lexicon, &sample);
    wpl_stretch_place(interval->source, &stretch, sample.start, sample.stack);
    add_running(surveyor, interval, part, &stretch);
    rest.start = span.end;
  }
  return n_pieces > 0;
}

static void add_own_code(WplSurveyor *surveyor, const Interval *interval, const WplIdlePart *part)
{
  if (split_by_samples(surveyor, interval, part) || is_others_turn(surveyor, part->span))
    return;
  WplReport *report = surveyor->survey->lexicon->report;
  WplSpan rest = part->span;
  int64_t n_pieces = wpl_python_call_track(report, interval->source->id)
                         ? CLAMP((rest.end - rest.start) / PROBE_INTERVAL_NS, 1, MAX_PIECES)
                         : 1;
  for (; n_pieces > 0; n_pieces--) {
    int64_t length = (rest.end - rest.start) / n_pieces;
    WplStretch stretch = begin_part(surveyor, part, (WplSpan){rest.start, rest.start + length});
    wpl_stretch_place(interval->source, &stretch, rest.start + length / 2, 0);
    add_running(surveyor, interval, part, &stretch);
    rest.start += length;
  }
}

static void add_parts(WplSurveyor *surveyor, const Interval *interval, WplSpan rest);

/* A thread that only launches for the main thread is as late as that one is. */
static void add_main_thread(WplSurveyor *surveyor, const Interval *interval, WplSpan span)
{
  g_autoptr(WplActivity) activity = wpl_activity_new(surveyor->survey->lexicon, surveyor->main, 0);
  WplSurveyor main = *surveyor;
  main.id = surveyor->main;
  main.activity = activity;
  add_parts(surveyor, &(Interval){interval->span, interval->last, NULL, &main}, span);
}

static gboolean serves_main_thread(const WplSurveyor *surveyor, const Interval *interval,
                                   const WplStretch *wait)
{
  WplReport *report = surveyor->survey->lexicon->report;
  /* The threads of a pool take turns, and each waits through all that the main one does. */
  gboolean is_for_turn = wait->habit == WPL_N_HABITS && !surveyor->main_launches;
  return (wait->habit == WPL_HABIT_AWAITING_INPUT || is_for_turn) && !wait->errand && !wait->line &&
         interval->source == surveyor && surveyor->main && surveyor->id != surveyor->main &&
         wpl_python_event_track(report, surveyor->main);
}

/* A thread that sleeps in a call that is not traced, such as unlink(), is where its last sample
 * was, if that was in the kernel already or on an errand. */
static WplStackId find_stack(const WplSurveyor *source, const WplIdlePart *part)
{
  WplReport *report = source->survey->lexicon->report;
  if (part->cause != WPL_IDLE_BLOCKED ||
      wpl_report_label(report, part->event->label)->kind != WPL_KIND_SCHED)
    return part->event->stack;
  WplStackId last = wpl_thread_stack_at(report, source->id, part->event->start - 1);
  return last && (wpl_report_frame(report, last)->kind == WPL_FRAME_KERNEL ||
                  wpl_errand_of_stack(source->survey->errands, last, NULL))
             ? last
             : 0;
}

static void add_wait(WplSurveyor *surveyor, WplSurveyor *source, const WplIdlePart *part,
                     WplStretch *stretch)
{
  WplErrands *errands = surveyor->survey->errands;
  /* The main thread only waits for its helpers' waits, which count by themselves. */
  if (stretch->habit == WPL_HABIT_SYNCHRONIZING && source != surveyor &&
      surveyor->survey->framework != WPL_FRAMEWORK_JAX)
    return;
  if (stretch->habit == WPL_HABIT_AWAITING_INPUT && wpl_wait_timed_out(errands, part->event))
    stretch->detail = WPL_DETAIL_TIMEOUT;
  if (wpl_stack_line_only_starts_loop(errands, stretch->stack))
    stretch->line = NULL;
  if (stretch->habit == WPL_HABIT_AWAITING_INPUT || stretch->habit == WPL_HABIT_LOCKING ||
      stretch->habit == WPL_HABIT_AWAITING_GIL)
    follow_wait(source, part, stretch);
  wpl_stretch_add(surveyor, stretch);
}

static void add_parts(WplSurveyor *surveyor, const Interval *interval, WplSpan rest)
{
  WplSurveyor *source = interval->source;
  for (WplIdlePart part; rest.start < rest.end; rest.start = part.span.end) {
    wpl_activity_part(source->activity, rest, &part);
    WplStretch stretch = begin_part(surveyor, &part, part.span);
    if (part.cause == WPL_IDLE_PROFILER)
      continue;
    if (part.cause == WPL_IDLE_PREEMPTED) {
      stretch.habit = WPL_HABIT_PREEMPTED;
      wpl_stretch_add(surveyor, &stretch);
      continue;
    }
    if (!part.event) {
      add_own_code(surveyor, interval, &part);
      continue;
    }
    wpl_stretch_place(source, &stretch, part.span.start, find_stack(source, &part));
    if (part.cause != WPL_IDLE_BLOCKED) {
      WplErrand own = wpl_errand_of_label(surveyor->survey->errands, part.event->label);
      stretch.errand = wpl_errand_compiles(stretch.errand) || !own ? stretch.errand : own;
      add_running(surveyor, interval, &part, &stretch);
      continue;
    }
    stretch.habit = judge_blocked(surveyor, interval, &part, &stretch);
    if (serves_main_thread(surveyor, interval, &stretch)) {
      add_main_thread(surveyor, interval, part.span);
    } else if (stretch.habit != WPL_N_HABITS) {
      add_wait(surveyor, source, &part, &stretch);
    }
  }
}

static gboolean is_beyond_graphs(const WplSurveyor *surveyor, WplSpan span, uint32_t last)
{
  const WplSurvey *survey = surveyor->survey;
  const WplStretch *before =
      survey->stretches->len ? wpl_stretch_at(survey, survey->stretches->len - 1) : NULL;
  if (before && before->thread == surveyor->id && before->span.end == span.start &&
      (before->habit == WPL_HABIT_SYNCHRONIZING ||
       (before->habit == WPL_HABIT_COPYING && wpl_stretch_blocks(survey, before))))
    return TRUE;
  const WplNode *next = last == WPL_NO_NODE ? NULL : &surveyor->item->nodes[last];
  return next && next->sort == WPL_NODE_CALL &&
         wpl_lexicon_label(survey->lexicon, next->found.event.label)->meaning.behaviour ==
             WPL_DOES_GRAPH_LAUNCH;
}

void wpl_survey_host_time(WplSurveyor *surveyor, WplSpan span, uint32_t last)
{
  Interval interval = {span,
                       last,
                       NULL,
                       surveyor,
                       find_preemption(surveyor->survey->lexicon->report, surveyor->id, span).ns,
                       is_beyond_graphs(surveyor, span, last)};
  if (last != WPL_NO_NODE && surveyor->item->nodes[last].work != WPL_NO_NODE)
    interval.next_line = wpl_code_line_of_stack(wpl_places_lines(surveyor->survey->places),
                                                surveyor->item->nodes[last].found.event.stack);
  add_parts(surveyor, &interval, span);
}

void wpl_survey_late_return(WplSurveyor *surveyor, WplSpan call)
{
  const WplLull *lull = wpl_lull_after(surveyor->item->idle, call.end - 1);
  if (!lull || call.end - MAX(call.start, lull->span.start) < WPL_LONG_STRETCH_NS)
    return;
  WplCost late = find_preemption(surveyor->survey->lexicon->report, surveyor->id,
                                 (WplSpan){MAX(call.start, lull->span.start), call.end});
  if (late.worst_ns < WPL_LONG_STRETCH_NS)
    return;
  WplStretch stretch = wpl_stretch_begin(surveyor, late.worst, WPL_HABIT_PREEMPTED);
  stretch.event = late.event;
  wpl_stretch_add(surveyor, &stretch);
}

/* Past so many waits, those that were seen stand for the rest. */
void wpl_survey_locks(WplSurveyor *surveyor, WplSpan span)
{
  GArray *stretches = surveyor->survey->stretches;
  WplSpan rest = span;
  for (WplIdlePart part; rest.start < rest.end && stretches->len < MAX_LOCK_WAITS;
       rest.start = part.span.end) {
    wpl_activity_part(surveyor->activity, rest, &part);
    if (part.cause != WPL_IDLE_BLOCKED || !part.name ||
        part.name->meaning.behaviour != WPL_DOES_LOCK || wpl_part_waits_for_gil(&part))
      continue;
    WplStretch stretch = begin_part(surveyor, &part, part.span);
    stretch.habit = WPL_HABIT_LOCKING;
    wpl_stretch_place(surveyor, &stretch, part.span.start, part.event->stack);
    follow_wait(surveyor, &part, &stretch);
    surveyor->survey->n_interludes++;
    wpl_stretch_add(surveyor, &stretch);
  }
  for (guint i = 0; rest.start < rest.end && i < stretches->len; i++)
    wpl_stretch_at(surveyor->survey, i)->weight *=
        (float)(span.end - span.start) / (float)(rest.start - span.start);
}
