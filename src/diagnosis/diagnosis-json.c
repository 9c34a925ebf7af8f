/* The JSON of `warpline analyze`, which docs/findings.md describes. */
#include "analysis/source-text.h"
#include "diagnosis/diagnosis-private.h"

#include "diagnosis/finding-json.h"

static void write_source(WplJson *json, const WplReport *report, const WplCodeLine *line)
{
  g_autofree char *text = line ? wpl_source_text(report, line) : NULL;
  wpl_code_line_write_json(json, line, text);
}

static void write_idle(WplJson *json, WplReport *report, const WplEvidence *evidence)
{
  g_autoptr(GArray) entries = wpl_idle_entries(evidence->other_idle, evidence->judged_idle);
  g_autoptr(WplLedger) other = wpl_ledger_new();
  wpl_ledger_merge(other, evidence->other_idle, WPL_BY_ALL & ~WPL_BY_TRACK);
  wpl_json_begin_array(json, "idle");
  for (guint i = 0; i < entries->len; i++) {
    const WplEntry *entry = &g_array_index(entries, WplEntry, i);
    wpl_json_begin_object(json, NULL);
    wpl_json_text(json, "cause", wpl_idle_cause_name(entry->key.tag));
    wpl_json_text(json, "name", wpl_name_text(entry->key.name));
    wpl_json_text(json, "range", wpl_name_text(entry->key.range));
    wpl_json_int(json, "ns", entry->cost.ns);
    WplLedgerKey key = {entry->key.name, entry->key.range, entry->key.tag};
    wpl_json_int(json, "steady_ns", entry->cost.ns - wpl_ledger_get(other, key).ns);
    if (entry->key.track)
      wpl_json_int(json, "waited_for_tid", wpl_report_track(report, entry->key.track)->tid);
    write_source(json, report, wpl_line_costs_of_cause(evidence->lines, key, entry->cost.ns).line);
    wpl_json_end_object(json);
  }
  wpl_json_end_array(json);
}

static void write_rank_number(WplJson *json, const WplRank *rank)
{
  if (rank && rank->number >= 0)
    wpl_json_int(json, "rank", rank->number);
  else
    wpl_json_text(json, "rank", NULL);
}

static const WplRank *find_rank(const WplDiagnosis *diagnosis, WplTrackId gpu)
{
  for (guint i = 0; i < diagnosis->ranks->len; i++)
    if (wpl_rank_has_gpu(&g_array_index(diagnosis->ranks, WplRank, i), gpu))
      return &g_array_index(diagnosis->ranks, WplRank, i);
  return NULL;
}

static void write_costs(WplJson *json, const GArray *findings)
{
  const WplFinding *all = (const WplFinding *)(void *)findings->data;
  for (guint i = 0; i < findings->len; i++) {
    int64_t cost = 0;
    gboolean is_first = TRUE;
    for (guint k = 0; k < findings->len; k++)
      if (g_str_equal(all[k].rule, all[i].rule)) {
        cost = wpl_add_saturating(cost, all[k].cost_ns);
        is_first &= k >= i;
      }
    if (is_first)
      wpl_json_int(json, all[i].rule, cost);
  }
}

static void write_gpu(WplJson *json, const WplDiagnosis *diagnosis, const WplCase *item)
{
  WplReport *report = diagnosis->lexicon->report;
  const WplEvidence *evidence = item->evidence;
  const WplGpuTime *time = &evidence->time;
  const WplTrack *track = wpl_report_track(report, evidence->gpu);
  wpl_json_begin_object(json, NULL);
  wpl_json_int(json, "device", track->device);
  wpl_json_text(json, "name", track->name);
  write_rank_number(json, find_rank(diagnosis, evidence->gpu));
  wpl_json_int(json, "start_ns", time->active.start);
  wpl_json_int(json, "span_ns", time->active.end - time->active.start);
  wpl_json_int(json, "busy_ns", time->busy);
  wpl_json_int(json, "kernel_ns", time->kernel);
  wpl_json_int(json, "copy_ns", time->copy);
  wpl_json_int(json, "overlap_ns", time->overlap);
  wpl_json_int(json, "start_up_ns", time->active.start - evidence->run_start);
  wpl_json_int(json, "warm_up_ns", evidence->judged.start - time->active.start);
  wpl_json_int(json, "steady_ns", evidence->judged.end - evidence->judged.start);
  if (evidence->excerpts)
    wpl_json_real(json, "scaled_from_share", evidence->excerpts->share);
  write_idle(json, report, evidence);
  wpl_json_begin_object(json, "costs_ns");
  write_costs(json, item->findings);
  wpl_json_end_object(json);
  wpl_json_end_object(json);
}

static void write_finding(WplJson *json, const WplDiagnosis *diagnosis, const WplFinding *finding)
{
  wpl_json_begin_object(json, NULL);
  g_autofree char *text =
      finding->source ? wpl_source_text(diagnosis->lexicon->report, finding->source) : NULL;
  wpl_finding_write_json(json, finding, text);
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++)
    if (diagnosis->cases[i].evidence->gpu == finding->gpu)
      wpl_json_int(json, "gpu", (int64_t)i);
  wpl_json_end_object(json);
}

static void write_work(WplJson *json, const WplDiagnosis *diagnosis)
{
  g_autoptr(WplLedger) families = wpl_diagnosis_families(diagnosis);
  g_autoptr(GPtrArray) entries = wpl_ledger_sorted(families);
  wpl_json_begin_array(json, "families");
  for (guint i = 0; i < entries->len; i++) {
    const WplEntry *entry = entries->pdata[i];
    wpl_json_begin_object(json, NULL);
    wpl_json_text(json, "family", wpl_family_name(entry->key.tag));
    wpl_json_int(json, "ns", entry->cost.ns);
    wpl_json_int(json, "count", (int64_t)entry->cost.count);
    wpl_json_end_object(json);
  }
  wpl_json_end_array(json);

  g_autoptr(GArray) ranges = wpl_diagnosis_ranges(diagnosis);
  wpl_json_begin_array(json, "ranges");
  for (guint i = 0; i < ranges->len; i++) {
    const WplRangeTime *time = &g_array_index(ranges, WplRangeTime, i);
    wpl_json_begin_object(json, NULL);
    wpl_json_text(json, "name", time->range->text);
    wpl_json_text(json, "kind", wpl_kinds[time->range->kind].name);
    wpl_json_int(json, "ns", time->total.ns);
    wpl_json_int(json, "own_ns", time->own);
    wpl_json_int(json, "count", (int64_t)time->total.count);
    wpl_json_end_object(json);
  }
  wpl_json_end_array(json);
}

static void write_ranks(WplJson *json, const WplDiagnosis *diagnosis)
{
  wpl_json_begin_array(json, "ranks");
  for (guint i = 0; diagnosis->job && i < diagnosis->ranks->len; i++) {
    const WplFinding *finding =
        wpl_diagnosis_rank_finding(diagnosis, &g_array_index(diagnosis->ranks, WplRank, i));
    wpl_json_begin_object(json, NULL);
    wpl_job_write_rank_json(diagnosis->job, i, json);
    wpl_json_text(json, "first_finding", finding ? finding->rule : NULL);
    wpl_json_end_object(json);
  }
  wpl_json_end_array(json);
  wpl_job_write_json(diagnosis->job, json);
}

static void write_phase(WplJson *json, const WplPhase *phase)
{
  wpl_json_text(json, "phase", phase ? phase->name : NULL);
  wpl_json_int(json, "count", phase ? (int64_t)phase->durations.count : 0);
  if (phase && phase->durations.count)
    wpl_json_int(json, "median_ns", phase->median);
  else
    wpl_json_text(json, "median_ns", NULL);
  wpl_json_int(json, "total_ns", phase ? phase->durations.total : 0);
}

static void write_steps(WplJson *json, const WplSteps *steps)
{
  wpl_json_begin_object(json, "steps");
  write_phase(json, steps->main);
  wpl_json_text(json, "range", steps->range ? steps->range->text : NULL);
  wpl_json_begin_array(json, "phases");
  for (const WplPhase *phase = steps->phases; phase < steps->phases + steps->n_phases; phase++) {
    if (phase->durations.count == 0 && phase->durations.total == 0)
      continue;
    wpl_json_begin_object(json, NULL);
    write_phase(json, phase);
    wpl_json_end_object(json);
  }
  wpl_json_end_array(json);
  wpl_json_end_object(json);
}

void wpl_diagnosis_write_json(const WplDiagnosis *diagnosis, FILE *out)
{
  g_autoptr(WplJson) json = wpl_json_new(out, TRUE);
  wpl_json_begin_object(json, NULL);
  wpl_json_text(json, "headline", diagnosis->headline);
  write_steps(json, diagnosis->steps);
  wpl_json_begin_array(json, "findings");
  for (guint i = 0; i < diagnosis->findings->len; i++)
    write_finding(json, diagnosis, &g_array_index(diagnosis->findings, WplFinding, i));
  wpl_json_end_array(json);
  wpl_json_begin_array(json, "notes");
  for (const char *const *note = wpl_diagnosis_notes(diagnosis); *note; note++)
    wpl_json_text(json, NULL, *note);
  wpl_json_end_array(json);
  wpl_json_begin_array(json, "gpus");
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++)
    write_gpu(json, diagnosis, &diagnosis->cases[i]);
  wpl_json_end_array(json);
  write_work(json, diagnosis);
  write_ranks(json, diagnosis);
  wpl_hang_write_json(diagnosis->hang, diagnosis->lexicon->report, json);
  wpl_json_end_object(json);
}
