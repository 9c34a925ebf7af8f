#include "diagnosis/rules/inquiry.h"

#include "diagnosis/busy/busy.h"
#include "diagnosis/rules/habits.h"
#include "diagnosis/rules/weighing.h"
#include "report/vocabulary.h"

/* How many calls and pieces of work are replayed: in all, and at least in each inquiry. */
#define SAMPLE_NODES 50000
#define MIN_SAMPLE_NODES 8000
#define MIN_WHOLE_STEPS 2

/* The first settles how much of the time is the program's, by which the others judge. */
static WplRuleFunc *const rules[] = {
    wpl_rule_preempted,    wpl_rule_busy_gpu,
    wpl_rule_errands,      wpl_rule_recompilation,
    wpl_rule_input,        wpl_rule_locks,
    wpl_rule_gil,          wpl_rule_busy_wait,
    wpl_rule_round_trip,   wpl_rule_alloc_churn,
    wpl_rule_copies,       wpl_rule_host_bound,
    wpl_rule_excess_sync,  wpl_rule_exposed_communication,
    wpl_rule_launch_bound, wpl_rule_throttled,
    wpl_rule_slow_steps,
};

static void free_draft(void *data)
{
  WplDraft *draft = data;
  g_string_free(draft->summary, TRUE);
  g_string_free(draft->cure, TRUE);
  g_array_unref(draft->likely);
  g_array_unref(draft->best);
  g_free(draft);
}

static int64_t find_profiler_time(WplReport *report, const WplReplaySample *sample)
{
  int64_t ns = sample->unchanged - sample->unprofiled;
  return ns > 0 && wpl_replay_sample_has_launches(sample) &&
                 !wpl_report_has_diagnostic(report, WPL_DIAGNOSTIC_LOST_WORK) &&
                 !wpl_replay_sample_unsure(sample, NULL, NULL)
             ? ns
             : 0;
}

/* The judged time ends with the last GPU work, so its last step may lack much of what the host
 * does in the others. The whole steps then stand for it, or every figure for a step would be off.
 */
static WplSpan choose_replayed_time(const WplEvidence *evidence, uint64_t n_steps)
{
  return evidence->gpu && evidence->processes->len <= 1 && n_steps > MIN_WHOLE_STEPS
             ? wpl_replay_whole_steps(evidence->steps, evidence->judged)
             : evidence->judged;
}

int64_t wpl_inquire(const WplEvidence *evidence, size_t n_inquiries, const WplProgress *progress,
                    GArray *findings, GString *note)
{
  WplReport *report = evidence->lexicon->report;
  uint64_t n_steps = wpl_evidence_count_steps(evidence);
  WplSpan replayed = choose_replayed_time(evidence, n_steps);
  g_autoptr(WplReplaySample) sample =
      evidence->gpu ? wpl_replay_sample_new(report, evidence->steps, replayed,
                                            MAX(MIN_SAMPLE_NODES, SAMPLE_NODES / n_inquiries))
                    : g_new0(WplReplaySample, 1);
  double steps_worth = wpl_evidence_steps_worth(evidence);
  double n_turns = (double)n_steps;
  double factor = 1;
  if (replayed.end < evidence->judged.end) {
    factor = (double)wpl_span_length(evidence->judged) / (double)wpl_span_length(replayed);
    wpl_replay_sample_scale(sample, factor);
    steps_worth = factor * wpl_steps_within(evidence->steps, replayed);
    n_turns = factor * (double)sample->n_steps;
  }
  g_autoptr(WplPlaces) places = wpl_places_new(evidence->lexicon);
  g_autoptr(WplSurvey) survey =
      wpl_survey_new(evidence->lexicon, evidence->steps, evidence->judged, sample, places);
  g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(free_draft);
  WplInquiry inquiry = {evidence,
                        evidence->lexicon,
                        sample,
                        places,
                        survey,
                        survey->framework,
                        .length = evidence->judged.end - evidence->judged.start,
                        .n_steps = n_steps,
                        .steps_worth = steps_worth,
                        .n_turns = n_turns,
                        .scale = factor,
                        .note = note,
                        .drafts = drafts};
  for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
    if (wpl_progress_is_cancelled(progress))
      return 0;
    if (!evidence->ends_in_start_up || rules[i] == wpl_rule_busy_gpu)
      rules[i](&inquiry);
  }
  wpl_weigh_drafts(&inquiry, findings);
  g_array_sort(findings, wpl_findings_compare);
  return find_profiler_time(report, sample);
}

static void clear_finding(void *data)
{
  const WplFinding *finding = data;
  g_free((char *)finding->summary);
  g_free((char *)finding->cure);
  g_free((char *)finding->gain);
  g_free((char *)finding->saving);
  g_free((WplCodeLine *)finding->source);
}

GArray *wpl_findings_new(void)
{
  GArray *findings = g_array_new(FALSE, FALSE, sizeof(WplFinding));
  g_array_set_clear_func(findings, clear_finding);
  return findings;
}

static int64_t rank_of(const WplFinding *finding)
{
  return finding->rank_ns ? finding->rank_ns : wpl_finding_worth(finding);
}

int wpl_findings_compare(const void *first, const void *second)
{
  int64_t a = rank_of(first), b = rank_of(second);
  return (a < b) - (a > b);
}
