/* A diagnosis in a few words: the headline, the notes and the digest. */
#include "diagnosis/diagnosis-private.h"

#include "analysis/naming.h"
#include "base/i18n.h"
#include "base/text.h"
#include "report/lane-follower.h"
#include "report/vocabulary.h"
#include "semantics/sampled-graphs.h"

#include <math.h>

/* The headline gives the mean step too, if that is so far from the median. */
#define MEAN_DIFFERENCE 0.05
/* The headline gives the busy share after the warm-up too, if that is so much higher. */
#define WARM_UP_DIFFERENCE 0.05
/* Likewise, the busy share without the profiler. */
#define PROFILER_DIFFERENCE 0.05
/* Idle time that no rule is charged with gets a note from this share of the time on. */
#define NOTABLE_SHARE 0.1

static const WplFinding *first_finding(const WplDiagnosis *diagnosis)
{
  return diagnosis->findings->len ? &g_array_index(diagnosis->findings, WplFinding, 0) : NULL;
}

/* The highest of the GPUs' mean utilizations, from 0 to 1; 0 if none was read. */
static double find_utilization(WplReport *report)
{
  double highest = 0;
  WPL_FOR_CHILDREN (gpu, report, 0) {
    WplLaneId lane = wpl_find_counter(report, gpu->id, WPL_COUNTER_UTILIZATION);
    if (gpu->type != WPL_TRACK_GPU || !lane)
      continue;
    double sum = 0;
    g_auto(WplCursor) cursor = wpl_cursor_open(report, lane, WPL_SPAN_ALL);
    for (const WplEvent *reading; (reading = wpl_cursor_next(&cursor));)
      sum += reading->value;
    highest = MAX(highest, sum / 100 / (double)wpl_report_lane(report, lane)->n_events);
  }
  return highest;
}

/* As recorded, of the steps that the findings are about; 0 with none. `count` gets their number. */
static double find_mean_step(const WplDiagnosis *diagnosis, uint64_t *count)
{
  for (size_t i = 0; i < diagnosis->n_cases; i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    if (evidence->steps != diagnosis->steps || evidence->processes->len != 1 ||
        (*count = wpl_evidence_count_steps(evidence)) == 0)
      continue;
    /* Each counts whole, although the judged time begins and ends with GPU work. */
    double total = 0;
    for (WplStep step = {0}; wpl_steps_next(evidence->steps, &step);)
      if (wpl_step_counts_for(&step, evidence->judged))
        total += wpl_step_whole_length(evidence->steps, &step);
    return total / (double)*count;
  }
  return 0;
}

static void append_busy(GString *text, const WplDiagnosis *diagnosis)
{
  size_t n_gpus = wpl_diagnosis_n_gpus(diagnosis);
  if (diagnosis->moment) {
    wpl_moment_say_steps(diagnosis->moment, diagnosis->steps, text);
    return;
  }
  if (n_gpus == 0) {
    double utilization = find_utilization(diagnosis->lexicon->report);
    if (utilization > 0)
      g_string_append_printf(text, _("GPU utilization %s, but no GPU work was traced"),
                             wpl_format_share(utilization).text);
    else if (wpl_report_has_diagnostic(diagnosis->lexicon->report, WPL_DIAGNOSTIC_LOST_WORK))
      g_string_append(text, _("Kernels were launched, but the trace lacks their GPU work"));
    else
      g_string_append(text, _("No GPU work"));
    return;
  }
  int64_t span, busy;
  wpl_diagnosis_sum_time(diagnosis, &span, &busy);
  double judged = 0, idle = 0, profiler = 0, share = span ? (double)busy / (double)span : 1;
  for (size_t i = 0; i < n_gpus; i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    judged += (double)(evidence->judged.end - evidence->judged.start);
    idle += (double)wpl_ledger_total(evidence->judged_idle).ns;
    profiler += (double)wpl_case_profiler_time(diagnosis, &diagnosis->cases[i]);
  }
  const WplSteps *steps = diagnosis->steps;
  if (steps->main) {
    uint64_t count = steps->main->durations.count;
    int64_t length = steps->main->median;
    /* Chosen steps are all judged, whatever their phase, so all of them count. */
    if (diagnosis->scope.start != INT64_MIN && count < steps->n_steps) {
      count = steps->n_steps;
      length = (steps->steady.end - steps->steady.start) / (int64_t)count;
    }
    uint64_t n_judged = 0;
    double mean = find_mean_step(diagnosis, &n_judged);
    if (count > 1 && n_judged > count)
      g_string_append_printf(text, _("%s steps of %s and %s more (mean %s), "), WPL_COUNT(count),
                             WPL_DURATION(length), WPL_COUNT(n_judged - count),
                             WPL_DURATION(round(mean)));
    else if (count > 1 && mean > 0 &&
             fabs(mean - (double)length) > MEAN_DIFFERENCE * (double)length)
      g_string_append_printf(text, _("%s steps of %s (mean %s), "), WPL_COUNT(count),
                             WPL_DURATION(length), WPL_DURATION(round(mean)));
    else
      g_string_append_printf(text, count == 1 ? _("%s step of %s, ") : _("%s steps of %s, "),
                             WPL_COUNT(count), WPL_DURATION(length));
    share = judged > 0 ? 1 - idle / judged : share;
  }
  g_string_append_printf(text, n_gpus == 1 ? _("GPU busy %s") : _("GPUs busy %s"),
                         wpl_format_share(share).text);
  double alone = judged > profiler ? (judged - idle) / (judged - profiler) : 0;
  if (alone > 0 && alone > 1 - idle / judged + PROFILER_DIFFERENCE) {
    g_string_append_c(text, ' ');
    g_string_append_printf(text,
                           1 - idle / judged > share + WARM_UP_DIFFERENCE
                               ? _("(about %s after warm-up, without the profiler)")
                               : _("(about %s without the profiler)"),
                           wpl_format_share(alone).text);
  } else if (judged > 0 && 1 - idle / judged > share + WARM_UP_DIFFERENCE) {
    g_string_append_c(text, ' ');
    g_string_append_printf(text, _("(%s after warm-up)"), wpl_format_share(1 - idle / judged).text);
  }
}

/* NULL if there is none. The caller frees it. */
static char *name_straggler(const WplDiagnosis *diagnosis)
{
  const WplStraggler *straggler =
      diagnosis->job ? wpl_waits_straggler(diagnosis->job->waits) : NULL;
  if (!straggler)
    return NULL;
  g_autofree char *title = wpl_rank_title_with_gpu(
      diagnosis->lexicon->report, &g_array_index(diagnosis->ranks, WplRank, straggler->rank));
  return wpl_text_printable(title);
}

static void append_idlest_cause(GString *text, const WplDiagnosis *diagnosis)
{
  static const char *const nameless[WPL_N_IDLE_CAUSES] = {
      [WPL_IDLE_BLOCKED] = N_("Idle for %s while the launching thread waits"),
      [WPL_IDLE_CUDA_CALL] = N_("Idle for %s during CUDA calls"),
      [WPL_IDLE_PREEMPTED] = N_("Idle for %s while the launching thread has no core"),
      [WPL_IDLE_CPU] = N_("Idle for %s during host code"),
      [WPL_IDLE_QUEUED] = N_("Idle for %s while launched work waits to begin"),
      [WPL_IDLE_PROFILER] = N_("Idle for %s because of the profiler"),
      [WPL_IDLE_UNKNOWN] = N_("Idle for %s before work whose launch was not recorded"),
  };
  const WplEntry *cause = &diagnosis->idlest_cause;
  g_string_append_printf(text, "%s · ", _("No cause found"));
  if (diagnosis->n_cases > 1)
    g_string_append_printf(text, "%s · ", diagnosis->idlest->title);
  if (cause->key.name && cause->key.tag != WPL_IDLE_PROFILER)
    g_string_append_printf(text, _("Idle for %s during %s"), WPL_DURATION(cause->cost.ns),
                           cause->key.name->brief);
  else
    g_string_append_printf(text, _(nameless[cause->key.tag]), WPL_DURATION(cause->cost.ns));
}

static gboolean ends_in_start_up(const WplDiagnosis *diagnosis)
{
  gboolean all = TRUE;
  for (size_t i = 0; i < diagnosis->n_cases; i++)
    all &= diagnosis->cases[i].evidence->ends_in_start_up;
  return all;
}

static char *write_headline(const WplDiagnosis *diagnosis)
{
  GString *text = g_string_new(NULL);
  append_busy(text, diagnosis);
  g_string_append(text, " · ");
  const WplFinding *first = first_finding(diagnosis);
  if (!first && diagnosis->moment && wpl_moment_say_forgotten(diagnosis->moment, text))
    return g_string_free(text, FALSE);
  if (diagnosis->idlest)
    append_idlest_cause(text, diagnosis);
  else if (!first && ends_in_start_up(diagnosis))
    g_string_append(text, _("Ended before any step repeated"));
  else if (!first)
    g_string_append(text, _("No findings"));
  else if (first->place)
    g_string_append_printf(text, _("%s in “%s” (%s)"), first->title, first->place, first->saving);
  else
    g_string_append_printf(text, "%s (%s)", first->title, first->saving);

  g_autofree char *straggler = name_straggler(diagnosis);
  if (straggler) {
    g_string_append(text, " · ");
    g_string_append_printf(text, _("Straggler: %s"), straggler);
  }
  return g_string_free(text, FALSE);
}

static void note_doubt_about_ranks(const WplDiagnosis *diagnosis, GString *note)
{
  if (diagnosis->job)
    wpl_job_say_doubt(diagnosis->job, note);
}

static void note_standstill(const WplDiagnosis *diagnosis, GString *note)
{
  if (diagnosis->job && diagnosis->hang->stuck->len == 0)
    wpl_job_note_standstill(diagnosis->job, note);
}

static void note_straggler(const WplDiagnosis *diagnosis, GString *note)
{
  const WplStraggler *straggler =
      diagnosis->job ? wpl_waits_straggler(diagnosis->job->waits) : NULL;
  if (!straggler)
    return;
  g_autofree char *title = name_straggler(diagnosis);
  wpl_job_say_straggler(diagnosis->job, title, note);
  if (diagnosis->straggler_note)
    wpl_say(note, "%s", diagnosis->straggler_note);
  const WplFinding *finding = wpl_diagnosis_rank_finding(
      diagnosis, &g_array_index(diagnosis->ranks, WplRank, straggler->rank));
  if (finding)
    wpl_say(note, _("Its own first finding is %s (%s)."), finding->rule, finding->saving);
}

/* `format` takes the span's length. */
static void say_phase(const WplDiagnosis *diagnosis, GString *note, const WplEvidence *evidence,
                      WplSpan span, const char *format)
{
  int64_t length = span.end - span.start;
  if (length <= 0)
    return;
  wpl_say(note, format, WPL_DURATION(length));
  g_autoptr(WplLedger) idle = wpl_evidence_idle_in(evidence, span, diagnosis->progress);
  WplEntry top = wpl_ledger_top(idle, WPL_BY_NAME, NULL);
  if (top.cost.ns > length / WPL_NAMED_FRACTION)
    wpl_say(note, _("Of that, %s is in %s."), WPL_DURATION(top.cost.ns), top.key.name->brief);
}

static void note_start_up(const WplDiagnosis *diagnosis, GString *note)
{
  const WplEvidence *slowest = NULL;
  int64_t longest = 0;
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    int64_t length = evidence->judged.start - evidence->run_start;
    if (length > longest) {
      longest = length;
      slowest = evidence;
    }
  }
  if (!slowest)
    return;
  const WplSteps *steps = slowest->steps;
  WplSpan judged = slowest->judged;
  int64_t first_work = slowest->time.active.start, started = first_work;
  if (steps->main)
    started = CLAMP(steps->phases[WPL_PHASE_START_UP].span.end, first_work, judged.start);
  say_phase(diagnosis, note, slowest, (WplSpan){slowest->run_start, first_work},
            _("Start-up takes %s until the first GPU work."));
  say_phase(diagnosis, note, slowest, (WplSpan){first_work, started},
            _("The first step begins %s after the first GPU work."));
  if (!steps->main || steps->phases[WPL_PHASE_WARM_UP].durations.count > 0)
    say_phase(diagnosis, note, slowest, (WplSpan){started, judged.start},
              _("Warm-up then takes %s."));
  if (slowest->n_settled)
    wpl_say(
        note,
        _("Until then, one line of the loop compiles or tunes kernels %s times, as it may again "
          "for new shapes."),
        WPL_COUNT(slowest->n_settled));
  WplSpan after = {judged.end, slowest->time.active.end};
  if ((double)(after.end - after.start) > NOTABLE_SHARE * (double)(judged.end - judged.start))
    say_phase(diagnosis, note, slowest, after, _("After the last step, GPU work goes on for %s."));
  if (slowest->ends_in_start_up)
    wpl_say(note, _("The program then ended while it still ran kernels for the first time, so the "
                    "host's time is not judged. Record until its loop has run a few times."));
  else
    wpl_say(note, steps->main && !slowest->is_widened
                      ? _("Findings are about the steady steps.")
                      : _("Findings are about the time after that."));
}

#define N_UNCHARGED 5

/* Idle time that no rule is charged with, on the GPU that has most. */
static void note_uncharged_time(const WplDiagnosis *diagnosis, GString *note)
{
  static const char *const sentences[N_UNCHARGED] = {
      N_("For %s, work that had been launched did not begin. It waited for an event, a host "
         "function, or work that the trace lacks, such as another process's."),
      N_("The GPU is idle for %s while graphs are being launched. Tracing their nodes slows those "
         "launches down. Record with --cuda-graph-trace=graph to avoid that."),
      N_("The GPU is idle for about %s while the profiler traces the launches of graphs. That time "
         "is not the program's. Most of it goes away with --cuda-graph-trace=sampled, unless that "
         "is "
         "how this was recorded."),
      N_("The profiler itself held up the launching thread for %s of the idle time."),
      N_("%s of idle time has no cause, because the trace lacks the calls that launched the work "
         "after it."),
  };
  int64_t most[N_UNCHARGED] = {0};
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    const int64_t times[N_UNCHARGED] = {
        evidence->held, evidence->launching_graphs, evidence->tracing_graphs,
        wpl_ledger_tagged(evidence->judged_idle, WPL_IDLE_PROFILER) - evidence->tracing_graphs,
        wpl_ledger_tagged(evidence->judged_idle, WPL_IDLE_UNKNOWN)};
    double notable = NOTABLE_SHARE * (double)(evidence->judged.end - evidence->judged.start);
    for (size_t sort = 0; sort < N_UNCHARGED; sort++)
      if ((double)times[sort] > notable)
        most[sort] = MAX(most[sort], times[sort]);
  }
  for (size_t sort = 0; sort < N_UNCHARGED; sort++)
    if (most[sort] > 0)
      wpl_say(note, _(sentences[sort]), WPL_DURATION(most[sort]));
}

static void note_from_rules(const WplDiagnosis *diagnosis, GString *note)
{
  for (size_t i = 0; i < diagnosis->n_cases && note->len == 0; i++)
    if (diagnosis->cases[i].note && diagnosis->cases[i].evidence->gpu == diagnosis->steps->gpu)
      g_string_append(note, diagnosis->cases[i].note);
}

static void note_profiler_cost(const WplDiagnosis *diagnosis, GString *note)
{
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    double judged = (double)wpl_span_length(evidence->judged);
    double profiler = (double)wpl_case_profiler_time(diagnosis, &diagnosis->cases[i]);
    uint64_t n_steps = wpl_evidence_count_steps(evidence);
    if (evidence->steps != diagnosis->steps || profiler <= NOTABLE_SHARE * judged)
      continue;
    double n_parts = n_steps ? wpl_evidence_steps_worth(evidence) : 1;
    wpl_say(note,
            n_steps ? _("Recording slows the host down: without it, the mean step would take about "
                        "%s instead of %s. Gains leave that cost out, but other times are as "
                        "recorded.")
                    : _("Recording slows the host down: without it, the work would take about %s "
                        "instead of %s. Gains leave that cost out, but other times are as "
                        "recorded."),
            WPL_DURATION(round((judged - profiler) / n_parts)),
            WPL_DURATION(round(judged / n_parts)));
    return;
  }
}

static void note_silent_rules(const WplDiagnosis *diagnosis, GString *note)
{
  if (!diagnosis->idlest)
    return;
  const WplEvidence *evidence = diagnosis->idlest->evidence;
  int64_t idle = wpl_ledger_total(evidence->judged_idle).ns;
  int64_t uncharged = evidence->held + evidence->launching_graphs + evidence->between_queued +
                      wpl_ledger_tagged(evidence->judged_idle, WPL_IDLE_PROFILER) +
                      wpl_ledger_tagged(evidence->judged_idle, WPL_IDLE_UNKNOWN);
  wpl_say(note, _("%s is idle for %s (%s of the time), and no cause was found."),
          diagnosis->idlest->title, WPL_DURATION(idle),
          WPL_SHARE(idle, evidence->judged.end - evidence->judged.start));
  if (uncharged > 0)
    wpl_say(note,
            _("No rule covers %s of it: that is CUDA graphs, queued work, the profiler or "
              "launches that were not recorded."),
            WPL_DURATION(uncharged));
  if (evidence->between_launches > idle / WPL_NAMED_FRACTION) {
    wpl_say(note,
            _("Short gaps between launches take %s of it, but profiling itself widens those."),
            WPL_DURATION(evidence->between_launches));
    uncharged += evidence->between_launches;
  }
  if (idle > uncharged)
    wpl_say(note,
            _("The causes of %s of it are each too small or too rare, or removing one alone would "
              "gain little."),
            WPL_DURATION(idle - uncharged));
}

static gboolean has_events(const WplDiagnosis *diagnosis, WplKind kind)
{
  const WplReport *report = diagnosis->lexicon->report;
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(report); id++)
    if (wpl_report_track(report, id)->kinds & WPL_KIND_BIT(kind))
      return TRUE;
  return FALSE;
}

static void note_missing_data(const WplDiagnosis *diagnosis, GString *note)
{
  gboolean host_bound = FALSE;
  for (guint i = 0; i < diagnosis->findings->len; i++)
    host_bound |= g_str_equal(g_array_index(diagnosis->findings, WplFinding, i).rule, "host-bound");
  if (host_bound && !has_events(diagnosis, WPL_KIND_OSRT) && !has_events(diagnosis, WPL_KIND_SCHED))
    wpl_say(note, _("The trace has no OS calls, so a thread that waits looks as if it ran."));
  if (host_bound && !has_events(diagnosis, WPL_KIND_SAMPLE))
    wpl_say(note, _("Record with CPU sampling to learn which functions the host work is in."));
}

static void note_watch(const WplDiagnosis *diagnosis, GString *note)
{
  if (diagnosis->moment)
    wpl_moment_say_contents(diagnosis->moment, diagnosis->steps, note);
}

static void note_sampled_graphs(const WplDiagnosis *diagnosis, GString *note)
{
  if (wpl_report_samples_graphs(diagnosis->lexicon->report))
    wpl_say(note,
            _("Most replays of graphs were timed whole. The tables have only what was "
              "measured, so they count those replays as other kernels. `stats -r "
              "cuda_gpu_kern_sum` scales the kernels to all replays. For findings about "
              "them, give --filter-step a step that has its kernels, such as a graph's second."));
}

static void note_excerpts(const WplDiagnosis *diagnosis, GString *note)
{
  double share = 1;
  int64_t longest_left = -1;
  for (size_t i = 0; i < diagnosis->n_cases; i++) {
    const WplGpuExcerpts *excerpts = diagnosis->cases[i].evidence->excerpts;
    if (excerpts) {
      share = MIN(share, excerpts->share);
      longest_left = MAX(longest_left, excerpts->longest_left);
    }
  }
  if (longest_left >= 0)
    wpl_say(note,
            _("This run is very long, so the times by idle cause, family and range are estimates. "
              "They are scaled from %s of the GPU work and from a part of the gaps, which includes "
              "every gap longer than %s. "
              "Steps, busy time and total idle time are exact. `stats -r gpu_idle_sum` explains "
              "every gap."),
            wpl_format_share(share).text, WPL_DURATION(longest_left));
}

static gboolean is_earlier_recording(const WplReport *report, const WplCase *a, const WplCase *b)
{
  WplTrackId first = a->evidence->steps->process, second = b->evidence->steps->process;
  return first && second &&
         wpl_report_track_part(report, first) != wpl_report_track_part(report, second) &&
         wpl_report_track(report, first)->pid == wpl_report_track(report, second)->pid &&
         a->evidence->time.active.end < b->evidence->time.active.start;
}

static void note_recordings(const WplDiagnosis *diagnosis, GString *note)
{
  for (size_t i = 0; i < diagnosis->n_cases && note->len == 0; i++)
    for (size_t k = 0; k < diagnosis->n_cases && note->len == 0; k++)
      if (is_earlier_recording(diagnosis->lexicon->report, &diagnosis->cases[i],
                               &diagnosis->cases[k]))
        wpl_say(note,
                _("Some files seem to be successive recordings of one process. Each is judged "
                  "by itself and counts as a GPU here, and the steps are those of only one."));
}

static void note_open_wait(const WplDiagnosis *diagnosis, GString *note)
{
  wpl_hang_say_doubt(diagnosis->hang, diagnosis->lexicon->report, note);
}

void wpl_diagnosis_describe(WplDiagnosis *diagnosis)
{
  static void (*const writers[])(const WplDiagnosis *, GString *) = {
      note_open_wait,  note_standstill,     note_straggler,    note_doubt_about_ranks,
      note_from_rules, note_uncharged_time, note_silent_rules, note_profiler_cost,
      note_start_up,   note_missing_data,   note_watch,        note_sampled_graphs,
      note_excerpts,   note_recordings};
  diagnosis->headline = write_headline(diagnosis);
  g_autoptr(GString) note = g_string_new(NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
    writers[i](diagnosis, g_string_truncate(note, 0));
    if (note->len > 0)
      g_ptr_array_add(diagnosis->notes, g_strdup(note->str));
  }
}

const char *wpl_diagnosis_headline(const WplDiagnosis *diagnosis)
{
  return diagnosis->headline;
}

const char *const *wpl_diagnosis_notes(const WplDiagnosis *diagnosis)
{
  static const char *const none[] = {NULL};
  return diagnosis->notes->len ? (const char *const *)diagnosis->notes->pdata : none;
}

static char *describe_work(const WplDiagnosis *diagnosis)
{
  WplReport *report = diagnosis->lexicon->report;
  g_autoptr(WplLedger) families = wpl_diagnosis_families(diagnosis);
  WplCost kernels = wpl_ledger_total(families);
  WplSpan span = wpl_report_span(report);
  if (kernels.count == 0)
    return g_strdup_printf(_("Events: %s, over %s."), WPL_COUNT(wpl_report_n_events(report)),
                           WPL_DURATION(span.end - span.start));
  return g_strdup_printf(_("Kernels: %s, taking %s in all."), WPL_COUNT(kernels.count),
                         WPL_DURATION(kernels.ns));
}

char *wpl_diagnosis_digest(const WplDiagnosis *diagnosis)
{
  const WplFinding *first = first_finding(diagnosis);
  if (first)
    return g_strdup_printf("%s\n%s: %s\n%s\n", diagnosis->headline, first->rule, first->summary,
                           first->cure);
  g_autofree char *work = describe_work(diagnosis);
  return g_strdup_printf("%s\n%s\n%s\n", diagnosis->headline, work,
                         diagnosis->notes->len ? (const char *)diagnosis->notes->pdata[0]
                                               : _("`warpline stats` shows where the time goes."));
}
