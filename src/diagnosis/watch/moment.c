#include "diagnosis/watch/moment.h"

#include "analysis/source-text.h"
#include "base/i18n.h"
#include "base/text.h"
#include "diagnosis/watch/baseline.h"
#include "diagnosis/watch/differences.h"
#include "diagnosis/wording.h"
#include "report/cursor.h"
#include "semantics/watched.h"
#include "table/digits.h"

#define MAX_USUAL_SPANS 500
#define MAX_NAMED_LINES 3
#define MAX_OTHER_THREADS 64
/* A step that no trigger chose is explained if it is this slow. */
#define SLOW_FACTOR 3
#define MIN_EXCESS_NS 50000000
#define N_WARM_UP_STEPS 8

#define NUMBER(number) (wpl_digits_of_integer((int64_t)(number)).text)

struct WplSavedMoment {
  WplLexicon *lexicon;
  WplWatched watched;
  WplSpan scope;
  WplCodeLines *lines;
  WplStep forgotten; /* a slow step whose events are gone, if nothing else is amiss; else zeros */
};

/* What is explained. */
typedef struct {
  WplMomentCause cause;
  WplSpan span;
  uint64_t number;     /* of a step */
  const WplName *name; /* of a range */
  GArray *usual;       /* of WplSpan: others like it, that have all their events */
  int64_t usual_length;
} Subject;

WplSavedMoment *wpl_saved_moment_new(WplLexicon *lexicon, WplSpan scope)
{
  WplWatched watched = wpl_watched(lexicon->report);
  if (!watched.is_watched || wpl_watched_has_traced(&watched, scope))
    return NULL;
  WplSavedMoment moment = {lexicon, watched, scope, wpl_code_lines_new(lexicon->report)};
  return g_memdup2(&moment, sizeof moment);
}

void wpl_saved_moment_free(WplSavedMoment *moment)
{
  wpl_code_lines_free(moment->lines);
  g_free(moment);
}

/* Tracing makes a baseline's steps unlike the others. */
static gboolean is_apart_from_baseline(const WplWatched *watched, WplSpan span)
{
  return span.end < watched->baseline.start || span.start > watched->baseline.end;
}

static gboolean is_comparable(const WplWatched *watched, WplSpan span)
{
  return span.start >= watched->kept.start && is_apart_from_baseline(watched, span);
}

static int compare_lengths(const void *first, const void *second)
{
  int64_t a = wpl_span_length(*(const WplSpan *)first),
          b = wpl_span_length(*(const WplSpan *)second);
  return (a > b) - (a < b);
}

static int compare_starts(const void *first, const void *second)
{
  int64_t a = ((const WplSpan *)first)->start, b = ((const WplSpan *)second)->start;
  return (a > b) - (a < b);
}

/* Keeps the middle half, or as many around the median as are worth reading. */
static void keep_usual(Subject *subject)
{
  GArray *usual = subject->usual;
  if (usual->len == 0)
    return;
  g_array_sort(usual, compare_lengths);
  subject->usual_length = wpl_span_length(g_array_index(usual, WplSpan, usual->len / 2));
  guint count = MIN(MAX_USUAL_SPANS, (usual->len + 1) / 2);
  g_array_remove_range(usual, 0, (usual->len - count) / 2);
  g_array_set_size(usual, count);
  g_array_sort(usual, compare_starts);
}

static void gather_ranges(const WplSavedMoment *moment, Subject *subject)
{
  WplReport *report = moment->lexicon->report;
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  wpl_report_collect_lanes(report, wpl_report_track(report, moment->watched.thread)->process,
                           WPL_KIND_BIT(WPL_KIND_NVTX), lanes);
  for (int pass = 0; pass < 2; pass++) {
    for (guint i = 0; i < lanes->len; i++) {
      WplLaneId lane = g_array_index(lanes, WplLaneId, i);
      WplTrackId thread = wpl_lane_track(report, lane)->thread;
      g_auto(WplCursor) cursor =
          wpl_cursor_open_outline(report, lane, pass ? moment->watched.kept : subject->span);
      for (const WplEvent *range;
           (!thread || thread == moment->watched.thread) && (range = wpl_cursor_next(&cursor));) {
        const WplName *name = wpl_lexicon_label(moment->lexicon, range->label);
        WplSpan span = {range->start, range->end};
        if (span.start == subject->span.start && span.end == subject->span.end)
          subject->name = name;
        else if (pass && name == subject->name && !range->flags &&
                 is_comparable(&moment->watched, span))
          g_array_append_val(subject->usual, span);
      }
    }
  }
}

/* With no span yet, the subject becomes the slowest step in the scope. */
static void gather_steps(const WplSavedMoment *moment, Subject *subject)
{
  const WplWatched *watched = &moment->watched;
  if (!watched->steps)
    return;
  gboolean chooses = wpl_span_length(subject->span) == 0;
  g_auto(WplCursor) cursor = wpl_cursor_open_outline(
      moment->lexicon->report, watched->steps,
      (WplSpan){MIN(watched->kept.start, watched->moment.start), INT64_MAX});
  for (const WplEvent *event; (event = wpl_cursor_next(&cursor));) {
    WplStep step = {wpl_cursor_ref(&cursor).index + 1, {event->start, event->end}};
    gboolean is_own = !chooses && step.span.start == subject->span.start;
    if (!is_own && !is_comparable(watched, step.span))
      continue;
    if (!is_own)
      g_array_append_val(subject->usual, step.span);
    if (is_own || (chooses && wpl_step_counts_for(&step, moment->scope) &&
                   wpl_span_length(step.span) > wpl_span_length(subject->span))) {
      subject->span = step.span;
      subject->number = step.number;
    }
  }
}

static gboolean is_slow(const WplSavedMoment *moment, WplSpan step, int64_t usual)
{
  int64_t length = wpl_span_length(step);
  return moment->scope.start != INT64_MIN
             ? length - usual > usual / 2
             : length / SLOW_FACTOR > usual && length - usual >= MIN_EXCESS_NS;
}

/* The slowest. Unless they were asked for, the first steps of a run are taken for its warm-up. */
static WplStep find_forgotten(const WplSavedMoment *moment, int64_t usual)
{
  const WplWatched *watched = &moment->watched;
  WplStep slowest = {0};
  if (!watched->steps || !usual)
    return slowest;
  g_auto(WplCursor) cursor = wpl_cursor_open_outline(moment->lexicon->report, watched->steps,
                                                     (WplSpan){INT64_MIN, watched->kept.start});
  for (const WplEvent *event; (event = wpl_cursor_next(&cursor));) {
    WplStep step = {wpl_cursor_ref(&cursor).index + 1, {event->start, event->end}};
    gboolean is_wanted = moment->scope.start != INT64_MIN
                             ? wpl_step_counts_for(&step, moment->scope)
                             : watched->first_step + (int64_t)step.number - 1 > N_WARM_UP_STEPS;
    if (is_wanted && is_apart_from_baseline(watched, step.span) &&
        wpl_span_length(step.span) > wpl_span_length(slowest.span))
      slowest = step;
  }
  return is_slow(moment, slowest.span, usual) ? slowest : (WplStep){0};
}

/* FALSE if nothing is amiss. */
static gboolean find_subject(const WplSavedMoment *moment, Subject *subject)
{
  const WplWatched *watched = &moment->watched;
  gboolean is_given = moment->scope.start == INT64_MIN && wpl_span_length(watched->moment) > 0;
  subject->cause = is_given ? watched->cause : WPL_CAUSE_SLOW_STEP;
  subject->span = is_given ? watched->moment : (WplSpan){0};
  if (subject->cause == WPL_CAUSE_RANGE)
    gather_ranges(moment, subject);
  else
    gather_steps(moment, subject);
  keep_usual(subject);
  return is_given || is_slow(moment, subject->span, subject->usual_length);
}

static void say_subject(const WplSavedMoment *moment, const Subject *subject, GString *text)
{
  WplQuantity length = wpl_format_duration((double)wpl_span_length(subject->span));
  if (subject->cause == WPL_CAUSE_HANG) {
    wpl_say(text, _("The program stood still for %s."), length.text);
    return;
  }
  if (subject->cause == WPL_CAUSE_RANGE)
    wpl_say(text, _("“%s” took %s."), subject->name ? subject->name->brief : "?", length.text);
  else if (moment->watched.first_step > 1)
    wpl_say(text, _("Step %s of the run, which is step %s of this report, took %s."),
            NUMBER((uint64_t)moment->watched.first_step + subject->number - 1),
            NUMBER(subject->number), length.text);
  else
    wpl_say(text, _("Step %s took %s."), NUMBER(subject->number), length.text);
  if (subject->usual->len > 0)
    wpl_say(text, _("The usual one takes %s."), WPL_DURATION(subject->usual_length));
}

/* `most` bounds what samples have estimated. */
static void say_line(const WplSavedMoment *moment, const WplDifference *difference, double most,
                     GString *text)
{
  g_autofree char *line = wpl_source_phrase(moment->lexicon, difference->line);
  WplQuantity more = wpl_format_duration(MIN(most, wpl_difference_increase(difference)));
  if (difference->thread != moment->watched.thread) {
    g_autofree char *thread = wpl_track_title(moment->lexicon->report, difference->thread);
    wpl_say(text, _("It waited about %s longer for %s, which was at %s."), more.text, thread, line);
  } else if (difference->name) {
    wpl_say(text, _("It spent %s more at %s, in %s."), more.text, line, difference->name->brief);
  } else {
    wpl_say(text, _("Going by samples, it spent about %s more at %s."), more.text, line);
  }
}

static void say_without_line(const WplDifference *difference, GString *text)
{
  WplQuantity more = wpl_format_duration(wpl_difference_increase(difference));
  if (difference->cause == WPL_IDLE_PROFILER)
    wpl_say(text, _("The profiler held the thread up for %s more."), more.text);
  else if (difference->name)
    wpl_say(text, _("It spent %s more in %s."), more.text, difference->name->brief);
  else
    wpl_say(text,
            _("It spent %s more outside the traced calls, and no line has many of the samples. "
              "The time is spread over much code, or the thread had no core."),
            more.text);
}

static WplBehaviour behaviour_of(const WplDifference *difference)
{
  return difference->name ? difference->name->meaning.behaviour : WPL_DOES_OTHER;
}

static gboolean awaits_gpu(const WplDifference *difference)
{
  WplBehaviour does = behaviour_of(difference);
  return difference->errand == WPL_ERRAND_AWAIT_GPU || does == WPL_DOES_SYNC ||
         does == WPL_DOES_BLOCKING_COPY || does == WPL_DOES_ASYNC_COPY ||
         does == WPL_DOES_GRAPH_LAUNCH;
}

static gboolean awaits_others(const WplDifference *difference)
{
  WplBehaviour does = behaviour_of(difference);
  return awaits_gpu(difference) || does == WPL_DOES_WAIT || does == WPL_DOES_LOCK ||
         does == WPL_DOES_COMMUNICATE;
}

/* A rank waits in a collective for the one that is late. Each process's first thread is looked at,
 * if it makes CUDA or library calls; and only for what it hardly does in a usual step. */
static void say_other_processes(const WplSavedMoment *moment, const Subject *subject, double extra,
                                GString *text)
{
  WplReport *report = moment->lexicon->report;
  WplTrackId own = wpl_report_track(report, moment->watched.thread)->process;
  WplDifference most = {0};
  unsigned n_seen = 0;
  WPL_FOR_CHILDREN_OF_TYPE (process, report, 0, WPL_TRACK_PROCESS) {
    WPL_FOR_CHILDREN_OF_TYPE (thread, report, process->id, WPL_TRACK_THREAD) {
      if (process->id == own || thread->tid != thread->pid ||
          (!wpl_report_child(report, thread->id, WPL_TRACK_API) &&
           !wpl_report_child(report, thread->id, WPL_TRACK_LIBRARY)) ||
          n_seen++ >= MAX_OTHER_THREADS)
        continue;
      g_auto(WplDifferences) found = wpl_differences_find(
          moment->lexicon, moment->lines, thread->id, subject->span, subject->usual);
      const WplDifference *top = (const WplDifference *)(void *)found.by_line->data;
      if (found.by_line->len > 0 && !awaits_others(top) &&
          top->usual < (double)subject->usual_length / 2 &&
          wpl_difference_increase(top) > MAX(extra / 2, wpl_difference_increase(&most)))
        most = *top;
    }
  }
  if (!most.line)
    return;
  g_autofree char *thread = wpl_track_title(report, most.thread);
  g_autofree char *line = wpl_source_phrase(moment->lexicon, most.line);
  wpl_say(text, _("Meanwhile %s, of another process, spent about %s more than usual at %s."),
          thread, WPL_DURATION(MIN(extra, wpl_difference_increase(&most))), line);
}

static void add_total(const WplLabelTotal *total, void *sum)
{
  *(double *)sum += (double)total->durations.total;
}

/* Graphs are the one kind of GPU work that a watch always times. */
static void say_graphs(const WplSavedMoment *moment, const Subject *subject, GString *text)
{
  WplReport *report = moment->lexicon->report;
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  WPL_FOR_OWNED (track, report, wpl_report_track(report, moment->watched.thread)->process)
    if (track->type == WPL_TRACK_STREAM)
      wpl_report_collect_lanes(report, track->id, WPL_KIND_BIT(WPL_KIND_GRAPH), lanes);
  double slow = 0, usual = 0;
  wpl_lanes_add_up(report, lanes, subject->span, WPL_EDGES_CLIP, add_total, &slow, NULL);
  for (guint i = 0; i < subject->usual->len; i++)
    wpl_lanes_add_up(report, lanes, g_array_index(subject->usual, WplSpan, i), WPL_EDGES_CLIP,
                     add_total, &usual, NULL);
  if (usual > 0 && subject->cause != WPL_CAUSE_HANG)
    wpl_say(text, _("Graphs ran on the GPU for %s of that time, where %s is usual."),
            WPL_DURATION(slow), WPL_DURATION(usual / subject->usual->len));
}

static const char *advise(const WplDifference *difference)
{
  if (difference->cause == WPL_IDLE_PROFILER)
    return _("None is needed: this time is the profiler's.");
  if (wpl_errand_compiles(difference->errand) || behaviour_of(difference) == WPL_DOES_LOAD_CODE)
    return _("Code was compiled or loaded. Warm up with every shape, or keep shapes the same.");
  switch (difference->errand) {
  case WPL_ERRAND_COLLECT:
    return _("Call gc.freeze() after start-up, so that collections have less to go through.");
  case WPL_ERRAND_SAVE:
    return _("Save the checkpoint in the background, or less often.");
  case WPL_ERRAND_LOADER:
  case WPL_ERRAND_WORKERS:
  case WPL_ERRAND_DATASET:
    return _("Prefetch more batches, and keep the loader's workers alive between epochs.");
  default:
    break;
  }
  if (awaits_gpu(difference))
    return _("The thread waited for the GPU: for more work, for work that earlier steps had "
             "queued, or for another rank. This step's kernels were not traced; `warpline start` "
             "traces all.");
  switch (behaviour_of(difference)) {
  case WPL_DOES_ALLOCATE:
    return _("Allocate the largest buffers during warm-up, and reuse them.");
  case WPL_DOES_READ:
  case WPL_DOES_WRITE:
    return _("Do that reading or writing on another thread.");
  case WPL_DOES_WAIT:
  case WPL_DOES_LOCK:
  case WPL_DOES_COMMUNICATE:
    return _("Find out why the other side was late. If the thread only waited for new requests, "
             "nothing is wrong, and --trigger=range:NAME:DURATION suits the program better.");
  default:
    return difference->line
               ? _("Take that line's work or wait out of the loop, or move it to another thread.")
               : _("No line was found. A higher --sampling-frequency may show one.");
  }
}

/* Returns the main difference, or zeros. */
static WplDifference say_differences(const WplSavedMoment *moment, const Subject *subject,
                                     double extra, GString *text)
{
  const WplWatched *watched = &moment->watched;
  if (!watched->thread)
    return (WplDifference){.cause = WPL_IDLE_UNKNOWN};
  g_auto(WplDifferences) found = wpl_differences_find(
      moment->lexicon, moment->lines, watched->thread, subject->span, subject->usual);
  const WplDifference *lines = (const WplDifference *)(void *)found.by_line->data;
  const WplDifference *main = (const WplDifference *)(void *)found.by_name->data;
  double named = 0;
  for (guint i = 0; i < MIN(found.by_line->len, MAX_NAMED_LINES) &&
                    wpl_difference_increase(&lines[i]) > extra / WPL_NAMED_FRACTION;
       i++) {
    say_line(moment, &lines[i], extra, text);
    named += wpl_difference_increase(&lines[i]);
  }
  /* A call that has more than the first line is not that line's. */
  if (named == 0 || (main->name && main->name != lines->name &&
                     wpl_difference_increase(main) > wpl_difference_increase(lines)))
    say_without_line(main, text);
  else
    main = lines;
  if (awaits_gpu(main))
    say_graphs(moment, subject, text);
  if (awaits_others(main) && main->thread == watched->thread && subject->usual->len > 0)
    say_other_processes(moment, subject, extra, text);
  if (subject->span.start < watched->kept.start)
    wpl_say(text, _("The events of its first %s were not kept."),
            WPL_DURATION(watched->kept.start - subject->span.start));
  return *main;
}

void wpl_moment_explain(WplSavedMoment *moment, GStringChunk *texts, GArray *findings)
{
  static const char *const rules[WPL_N_CAUSES][2] = {
      [WPL_CAUSE_SLOW_STEP] = {"slow-step", N_("A slow step")},
      [WPL_CAUSE_RANGE] = {"slow-range", N_("A slow range")},
      [WPL_CAUSE_HANG] = {"standstill", N_("A standstill")},
  };
  g_autoptr(GArray) usual = g_array_new(FALSE, FALSE, sizeof(WplSpan));
  Subject subject = {.usual = usual};
  if (!find_subject(moment, &subject) || !rules[subject.cause][0]) {
    moment->forgotten = find_forgotten(moment, subject.usual_length);
    return;
  }
  int64_t length = wpl_span_length(subject.span), extra = MAX(0, length - subject.usual_length);
  g_autoptr(GString) summary = g_string_new(NULL);
  say_subject(moment, &subject, summary);
  WplDifference main = say_differences(moment, &subject, (double)extra, summary);
  g_autofree char *saving = g_strdup_printf(_("%s lost"), WPL_DURATION(extra));
  g_autofree char *gain = g_strdup_printf(_("A fix saves at most %s each time that this happens."),
                                          WPL_DURATION(extra));
  WplFinding finding = {rules[subject.cause][0],
                        _(rules[subject.cause][1]),
                        g_string_chunk_insert(texts, summary->str),
                        advise(&main),
                        g_string_chunk_insert(texts, gain),
                        g_string_chunk_insert(texts, saving),
                        .cost_ns = extra,
                        .gain_ns = -1,
                        .max_gain_ns = extra,
                        .length_ns = length,
                        .n_steps = subject.cause == WPL_CAUSE_SLOW_STEP,
                        .share = (double)extra / (double)length,
                        .place = main.range ? main.range->brief : NULL,
                        .worst = subject.span,
                        .event = main.event,
                        .source = main.line};
  g_array_append_val(findings, finding);
}

void wpl_moment_say_steps(const WplSavedMoment *moment, const WplSteps *steps, GString *text)
{
  if (steps->main)
    g_string_append_printf(
        text, steps->n_steps == 1 ? _("%s watched step of %s") : _("%s watched steps of %s"),
        WPL_COUNT(steps->n_steps), WPL_DURATION(steps->main->median));
  else
    g_string_append(text, _("Watched, with no steps"));
  if (moment->watched.cause == WPL_CAUSE_CRASH)
    g_string_append_printf(text, " · %s", _("A process crashed or failed"));
}

gboolean wpl_moment_say_forgotten(const WplSavedMoment *moment, GString *text)
{
  if (moment->forgotten.number)
    g_string_append_printf(text, _("Step %s took %s, but its events were not kept"),
                           NUMBER(moment->forgotten.number),
                           WPL_DURATION(wpl_span_length(moment->forgotten.span)));
  return moment->forgotten.number > 0;
}

static void say_baseline(const WplWatched *watched, const WplSteps *steps, GString *text)
{
  uint64_t last = wpl_baseline_step(watched, steps).number;
  if (last)
    wpl_say(text, _("Step %s was traced in full, as a baseline; --filter-step=%s analyzes it."),
            NUMBER(last), NUMBER(last));
}

void wpl_moment_say_contents(const WplSavedMoment *moment, const WplSteps *steps, GString *text)
{
  static const char *const reasons[WPL_N_CAUSES] = {
      [WPL_CAUSE_END] = N_("This report was saved when the watch ended."),
      [WPL_CAUSE_SNAPSHOT] = N_("This report was saved on request."),
      [WPL_CAUSE_SLOW_STEP] = N_("This report was saved for a slow step."),
      [WPL_CAUSE_RANGE] = N_("This report was saved for a slow range."),
      [WPL_CAUSE_HANG] = N_("This report was saved for a standstill."),
      [WPL_CAUSE_CRASH] = N_("This report was saved because a process crashed or failed."),
  };
  const WplWatched *watched = &moment->watched;
  wpl_say(text, "%s", _(reasons[watched->cause]));
  wpl_say(text, _("It has the ranges, waits and samples of its last %s."),
          WPL_DURATION(wpl_span_length(watched->kept)));
  g_autofree char *marker = wpl_text_printable(watched->marker);
  if (watched->steps)
    wpl_say(text, _("Steps are marked by “%s”, and timed on the host."), marker);
  else
    wpl_say(text, _("No range, graph or optimizer repeated, so no slow step could be noticed. Put "
                    "an NVTX range named “step” around the loop's body."));
  if (moment->forgotten.number)
    wpl_say(text, _("If step %s set off a trigger, one of the numbered reports explains it."),
            NUMBER(moment->forgotten.number));
  say_baseline(watched, steps, text);
}
