/* Sums over a diagnosis's cases. */
#include "diagnosis/diagnosis-private.h"

static gboolean is_about(const WplEvidence *evidence, const WplRank *rank)
{
  if (evidence->rank)
    return evidence->rank == rank;
  return wpl_rank_has_gpu(rank, evidence->gpu) &&
         !wpl_rank_shares_gpu(evidence->lexicon->report, rank, evidence->gpu);
}

const WplFinding *wpl_diagnosis_rank_finding(const WplDiagnosis *diagnosis, const WplRank *rank)
{
  const WplFinding *first = NULL;
  for (size_t i = 0; i < diagnosis->n_cases + diagnosis->n_rank_cases; i++) {
    const WplCase *item = &diagnosis->cases[i];
    if (!is_about(item->evidence, rank) || item->findings->len == 0)
      continue;
    const WplFinding *own = &g_array_index(item->findings, WplFinding, 0);
    if (!first || wpl_findings_compare(own, first) < 0)
      first = own;
  }
  return first;
}

void wpl_diagnosis_sum_time(const WplDiagnosis *diagnosis, int64_t *span, int64_t *busy)
{
  *span = *busy = 0;
  for (size_t i = 0; i < diagnosis->n_cases; i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    *span = wpl_add_saturating(*span, evidence->time.active.end - evidence->time.active.start);
    *busy = wpl_add_saturating(*busy, evidence->time.busy);
  }
}

static double recall_busy_share(const GArray *shares, WplTrackId gpu, gboolean *is_of_steps)
{
  for (guint i = 0; i < shares->len; i++) {
    const WplBusyShare *busy = &g_array_index(shares, WplBusyShare, i);
    if (busy->gpu == gpu) {
      *is_of_steps = busy->is_of_steps;
      return busy->share;
    }
  }
  return 0;
}

double wpl_diagnosis_busy_share(const WplDiagnosis *diagnosis, WplTrackId gpu,
                                gboolean *is_of_steps)
{
  *is_of_steps = FALSE;
  if (diagnosis->recalled)
    return recall_busy_share(diagnosis->recalled->busy_shares, gpu, is_of_steps);
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    if (evidence->gpu != gpu)
      continue;
    double judged = (double)(evidence->judged.end - evidence->judged.start);
    double active = (double)(evidence->time.active.end - evidence->time.active.start);
    *is_of_steps = diagnosis->steps->main && judged > 0;
    if (*is_of_steps)
      return 1 - (double)wpl_ledger_total(evidence->judged_idle).ns / judged;
    return active > 0 ? (double)evidence->time.busy / active : 1;
  }
  return 0;
}

WplLedger *wpl_diagnosis_families(const WplDiagnosis *diagnosis)
{
  WplLedger *families = wpl_ledger_new();
  for (size_t i = 0; i < diagnosis->n_cases; i++)
    wpl_ledger_merge(families, diagnosis->cases[i].evidence->families, WPL_BY_TAG);
  return families;
}

GArray *wpl_diagnosis_ranges(const WplDiagnosis *diagnosis)
{
  g_autoptr(WplLedger) totals = wpl_ledger_new(), own = wpl_ledger_new();
  for (size_t i = 0; i < diagnosis->n_cases; i++) {
    wpl_ledger_merge(totals, diagnosis->cases[i].evidence->ranges, WPL_BY_RANGE);
    wpl_ledger_merge(own, diagnosis->cases[i].evidence->ranges, WPL_BY_RANGE | WPL_BY_TAG);
  }
  g_autoptr(GPtrArray) entries = wpl_ledger_sorted(totals);
  GArray *ranges = g_array_sized_new(FALSE, FALSE, sizeof(WplRangeTime), entries->len);
  for (guint i = 0; i < entries->len; i++) {
    const WplEntry *entry = entries->pdata[i];
    WplRangeTime time = {
        entry->key.range, entry->cost,
        wpl_ledger_get(own, (WplLedgerKey){.range = entry->key.range, .tag = 1}).ns};
    g_array_append_val(ranges, time);
  }
  return ranges;
}
