#include "diagnosis/diagnosis-private.h"

#include "analysis/naming.h"
#include "base/i18n.h"
#include "base/parallel.h"

#include <stdatomic.h>

/* A GPU that is idle for this share of the time needs an explanation, even if no rule has one. */
#define MUCH_IDLE_SHARE 0.2

/* A slice of time has about this much work at least, and a core gets this many to even them out. */
#define MIN_SLICE_WORK 100000
#define SLICES_PER_CORE 2

/* Links hold on to some events of each process that they were asked about. */
typedef struct {
  WplLinks *links;
  WplTrackId process;
} Worker;

typedef struct {
  WplDiagnosis *diagnosis;
  const WplProgress *progress;
  GThread *caller;
  gboolean has_lines;
  size_t n_inquiries;
  uint64_t n_work;
  atomic_uint_least64_t n_seen;
  Worker workers[WPL_MAX_WORKERS];
} Job;

static gboolean tick(uint64_t n_seen, void *user_data)
{
  Job *job = user_data;
  double fraction =
      (double)(atomic_fetch_add(&job->n_seen, n_seen) + n_seen) / (double)MAX(1, job->n_work);
  if (g_thread_self() != job->caller)
    return !wpl_progress_is_cancelled(job->progress);
  return wpl_progress_step(job->progress, _("Analyzing"), fraction, NULL);
}

/* A wait that never ends is no lock contention or exposed communication. */
static void drop_symptoms_of_hang(const WplHang *hang, GArray *findings)
{
  for (guint i = findings->len; i-- > 0;) {
    const WplFinding *finding = &g_array_index(findings, WplFinding, i);
    if (wpl_hang_has_event(hang, finding->event) &&
        finding->worst.end - finding->worst.start >= finding->cost_ns / 2)
      g_array_remove_index(findings, i);
  }
}

static WplLinks *links_for(Worker *worker, const WplEvidence *evidence)
{
  WplTrackId process =
      evidence->processes->len ? g_array_index(evidence->processes, WplTrackId, 0) : 0;
  if (process != worker->process)
    g_clear_pointer(&worker->links, wpl_links_free);
  if (!worker->links)
    *worker = (Worker){wpl_links_new(evidence->lexicon->report), process};
  return worker->links;
}

/* The cores that other GPUs leave are used across time. */
static size_t count_slices(const WplDiagnosis *diagnosis, WplTrackId gpu)
{
  uint64_t most = wpl_count_work(diagnosis->lexicon->report, gpu) / MIN_SLICE_WORK;
  size_t n_cores = most < 2 ? 1
                            : MIN(g_get_num_processors(), WPL_MAX_WORKERS) /
                                  (diagnosis->n_cases + diagnosis->n_rank_cases);
  return n_cores < 2 ? 1 : MIN(most, SLICES_PER_CORE * n_cores);
}

static void examine_case(size_t number, unsigned worker, void *user_data)
{
  Job *job = user_data;
  WplCase *item = &job->diagnosis->cases[number];
  item->evidence->scope = job->diagnosis->scope;
  item->evidence->n_slices = count_slices(job->diagnosis, item->evidence->gpu);
  item->evidence->count_excerpts = wpl_excerpts_wanted;
  if (job->has_lines)
    item->evidence->lines = wpl_line_costs_new(job->diagnosis->lexicon->report);
  if (wpl_progress_is_cancelled(job->progress) ||
      !wpl_evidence_gather(item->evidence, links_for(&job->workers[worker], item->evidence),
                           job->progress, tick, job))
    return;
  g_autoptr(GString) note = g_string_new(NULL);
  if (!item->is_follower && !job->diagnosis->moment)
    item->profiler_ns =
        wpl_inquire(item->evidence, job->n_inquiries, job->progress, item->findings, note);
  item->note = note->len ? g_strdup(note->str) : NULL;
  drop_symptoms_of_hang(job->diagnosis->hang, item->findings);
}

static void add_hang(WplDiagnosis *diagnosis)
{
  const WplHang *hang = diagnosis->hang;
  if (hang->stuck->len == 0)
    return;
  WplFinding finding = wpl_hang_finding(hang, diagnosis->lexicon->report, diagnosis->texts);
  const WplJob *job = diagnosis->job;
  if (job && job->standstill.is_hang &&
      wpl_matched_call(job->waits->matches, job->standstill.collective)->is_only_launched) {
    /* The threads show only that they wait for some kernel. */
    g_autoptr(GArray) told = wpl_findings_new();
    wpl_job_find_hang(job, told);
    finding.summary =
        g_string_chunk_insert(diagnosis->texts, g_array_index(told, WplFinding, 0).summary);
    finding.cure = g_string_chunk_insert(diagnosis->texts, g_array_index(told, WplFinding, 0).cure);
  } else if (job) {
    g_autoptr(GString) summary = g_string_new(finding.summary);
    wpl_job_say_standstill(diagnosis->job, summary);
    finding.summary = g_string_chunk_insert(diagnosis->texts, summary->str);
  }
  diagnosis->hang_lines = wpl_code_lines_new(diagnosis->lexicon->report);
  finding.source = wpl_code_line_of_stack(
      diagnosis->hang_lines, g_array_index(hang->stuck, WplStuck, 0).call.found.event.stack);
  const WplName *range = g_array_index(hang->stuck, WplStuck, 0).range;
  finding.place = range ? range->brief : NULL;
  g_array_prepend_val(diagnosis->findings, finding);
}

/* The case's first finding of the same sort; NULL if it has none. */
static const WplFinding *find_alike(const WplCase *item, const WplFinding *finding)
{
  for (guint i = 0; i < item->findings->len; i++) {
    const WplFinding *other = &g_array_index(item->findings, WplFinding, i);
    if (g_str_equal(other->rule, finding->rule) && g_str_equal(other->title, finding->title))
      return other;
  }
  return NULL;
}

static gboolean is_told(const GPtrArray *told, const WplFinding *finding)
{
  for (guint i = 0; i < told->len; i++) {
    const WplFinding *other = told->pdata[i];
    if (other->gpu != finding->gpu && g_str_equal(other->rule, finding->rule) &&
        g_str_equal(other->title, finding->title))
      return TRUE;
  }
  return FALSE;
}

static int compare_pointed_findings(const void *first, const void *second)
{
  return wpl_findings_compare(*(void *const *)first, *(void *const *)second);
}

static void add_finding(WplDiagnosis *diagnosis, WplFinding finding)
{
  unsigned n_shown = 0;
  const char *title = NULL;
  for (const WplCase *item = diagnosis->cases; item < diagnosis->cases + diagnosis->n_cases;
       item++) {
    n_shown +=
        find_alike(item->is_follower ? &diagnosis->cases[item->leader] : item, &finding) != NULL;
    title = item->evidence->gpu == finding.gpu ? item->title : title;
  }
  if (diagnosis->n_cases > 1) {
    g_autoptr(GString) text = g_string_new(finding.summary);
    wpl_say(text,
            n_shown < diagnosis->n_cases
                ? _("This affects at least %u of the %zu GPUs; these figures are from %s.")
                : _("This affects %u of the %zu GPUs; these figures are from %s."),
            n_shown, diagnosis->n_cases, title);
    finding.summary = g_string_chunk_insert(diagnosis->texts, text->str);
  }
  g_array_append_val(diagnosis->findings, finding);
}

static const WplFinding *finding_of_rank(const WplDiagnosis *diagnosis, size_t index)
{
  return wpl_diagnosis_rank_finding(diagnosis, &g_array_index(diagnosis->ranks, WplRank, index));
}

/* Where a replay doesn't follow the other ranks, waiting for a straggler passes for communication.
 */
static gboolean is_symptom_of_straggler(const WplDiagnosis *diagnosis, const WplFinding *finding)
{
  const WplWaits *waits = diagnosis->job ? diagnosis->job->waits : NULL;
  const WplStraggler *straggler = waits ? wpl_waits_straggler(waits) : NULL;
  if (!straggler || !g_str_equal(finding->rule, WPL_EXPOSED_COMMUNICATION))
    return FALSE;
  const WplFinding *cause = finding_of_rank(diagnosis, straggler->rank);
  if (diagnosis->job_findings->len == 0 && (!cause || g_str_equal(cause->rule, finding->rule)))
    return FALSE;
  for (guint i = 0; i < diagnosis->ranks->len; i++)
    if (wpl_rank_has_gpu(&g_array_index(diagnosis->ranks, WplRank, i), finding->gpu) &&
        waits->ranks[i].waited > waits->ranks[i].collective_time / 2)
      return TRUE;
  return FALSE;
}

/* GPUs lose their time side by side, so a fix gains what it does on the worst, not the sum. */
static void gather_findings(WplDiagnosis *diagnosis)
{
  g_autoptr(GPtrArray) all = g_ptr_array_new(), told = g_ptr_array_new();
  for (const WplCase *item = diagnosis->cases; item < diagnosis->cases + diagnosis->n_cases; item++)
    for (guint i = 0; i < item->findings->len; i++)
      g_ptr_array_add(all, &g_array_index(item->findings, WplFinding, i));
  g_ptr_array_sort(all, compare_pointed_findings);
  for (guint i = 0; i < all->len; i++)
    if (!is_told(told, all->pdata[i]) && !is_symptom_of_straggler(diagnosis, all->pdata[i])) {
      g_ptr_array_add(told, all->pdata[i]);
      add_finding(diagnosis, *(const WplFinding *)all->pdata[i]);
    }
}

static void find_idlest(WplDiagnosis *diagnosis)
{
  double most = MUCH_IDLE_SHARE;
  for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
    const WplEvidence *evidence = diagnosis->cases[i].evidence;
    int64_t profiler = wpl_case_profiler_time(diagnosis, &diagnosis->cases[i]);
    double share = (double)(wpl_ledger_total(evidence->judged_idle).ns - profiler) /
                   (double)MAX(1, evidence->judged.end - evidence->judged.start - profiler);
    if (share > most && !evidence->ends_in_start_up) {
      most = share;
      diagnosis->idlest = &diagnosis->cases[i];
    }
  }
  if (!diagnosis->idlest)
    return;
  g_autoptr(WplLedger) causes = wpl_ledger_new();
  wpl_ledger_merge(causes, diagnosis->idlest->evidence->judged_idle, WPL_BY_TAG | WPL_BY_NAME);
  g_autoptr(GPtrArray) sorted = wpl_ledger_sorted(causes);
  diagnosis->idlest_cause = *(const WplEntry *)sorted->pdata[0];
}

static void open_cases(WplDiagnosis *diagnosis, Job *job)
{
  WplReport *report = diagnosis->lexicon->report;
  g_autoptr(GArray) gpus = wpl_find_working_gpus(report);
  if (diagnosis->moment)
    g_array_set_size(gpus, 0);
  diagnosis->n_cases = MAX(1, gpus->len);
  diagnosis->cases = g_new0(WplCase, diagnosis->n_cases);
  for (size_t i = 0; i < diagnosis->n_cases; i++) {
    WplTrackId gpu = gpus->len ? g_array_index(gpus, WplTrackId, i) : 0;
    diagnosis->cases[i].evidence = wpl_evidence_new(diagnosis->lexicon, gpu);
    diagnosis->cases[i].title = gpu ? wpl_track_title(report, gpu) : NULL;
    diagnosis->cases[i].findings = wpl_findings_new();
    job->n_work += wpl_count_work(report, gpu);
  }
}

/* A replay is of a whole process, so one of its GPUs has the findings of all. */
static void choose_leaders(WplDiagnosis *diagnosis)
{
  g_autoptr(GArray) owners = wpl_step_owners(diagnosis->lexicon->report, 0);
  WplTrackId first = owners->len ? g_array_index(owners, WplStepOwner, 0).gpu : 0;
  g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL);
  for (int pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < wpl_diagnosis_n_gpus(diagnosis); i++) {
      WplCase *item = &diagnosis->cases[i];
      if ((item->evidence->gpu == first) != (pass == 0) || item->evidence->processes->len == 0)
        continue;
      void *process = GUINT_TO_POINTER(g_array_index(item->evidence->processes, WplTrackId, 0));
      void *leader = NULL;
      item->is_follower = g_hash_table_lookup_extended(leaders, process, NULL, &leader);
      item->leader = GPOINTER_TO_SIZE(leader);
      if (!item->is_follower)
        g_hash_table_insert(leaders, process, GSIZE_TO_POINTER(i));
    }
}

static void open_rank_cases(WplDiagnosis *diagnosis, Job *job)
{
  WplReport *report = diagnosis->lexicon->report;
  for (guint i = 0; diagnosis->job && i < diagnosis->ranks->len; i++) {
    const WplRank *rank = &g_array_index(diagnosis->ranks, WplRank, i);
    for (guint j = 0; j < rank->gpus->len; j++) {
      WplTrackId gpu = g_array_index(rank->gpus, WplTrackId, j);
      if (!wpl_rank_shares_gpu(report, rank, gpu))
        continue;
      size_t index = diagnosis->n_cases + diagnosis->n_rank_cases++;
      diagnosis->cases = g_renew(WplCase, diagnosis->cases, index + 1);
      diagnosis->cases[index] = (WplCase){wpl_evidence_new_for_rank(diagnosis->lexicon, gpu, rank),
                                          .findings = wpl_findings_new()};
      WPL_FOR_CHILDREN (track, report, gpu)
        if (track->type == WPL_TRACK_STREAM && wpl_rank_owns(rank, track))
          job->n_work += track->n_events;
    }
  }
}

static gboolean is_of_ranks(const WplJob *job, const WplReport *report, const GArray *ranks)
{
  gboolean is_same = job->summaries->len == ranks->len;
  for (guint i = 0; is_same && i < ranks->len; i++) {
    const WplRank *rank = &g_array_index(ranks, WplRank, i);
    g_autofree char *source = wpl_rank_source(report, rank);
    is_same = job->logs[i]->number == rank->number &&
              (rank->is_rest || g_str_equal(wpl_job_summary(job, i)->facts.source, source));
  }
  return is_same;
}

/* Finding them again would read all work again. */
static void take_steps(WplDiagnosis *diagnosis, WplRankSummary *summary)
{
  for (size_t i = 0; summary->steps && i < diagnosis->n_cases; i++) {
    WplEvidence *evidence = diagnosis->cases[i].evidence;
    if (!evidence->steps && evidence->gpu == summary->steps->gpu && evidence->processes->len > 0 &&
        g_array_index(evidence->processes, WplTrackId, 0) == summary->steps->process)
      evidence->steps = g_steal_pointer(&summary->steps);
  }
}

/* Processes that have no rank and meet in no collective are no job's ranks, unless their files were
 * named together. */
static void compare_ranks(WplDiagnosis *diagnosis, WplJob *given, const WplProgress *progress)
{
  WplReport *report = diagnosis->lexicon->report;
  const GArray *ranks = diagnosis->ranks;
  if (ranks->len < 2 || diagnosis->moment)
    return;
  g_autoptr(WplJob) job = given && is_of_ranks(given, report, ranks)
                              ? wpl_job_ref(given)
                              : wpl_job_of_ranks(diagnosis->lexicon, ranks, diagnosis->scope,
                                                 wpl_excerpts_wanted, progress);
  for (guint i = 0; job && job != given && i < job->summaries->len; i++)
    take_steps(diagnosis, job->summaries->pdata[i]);
  gboolean is_job = wpl_report_n_parts(report) > 1;
  for (guint i = 0; job && i < ranks->len; i++)
    is_job |= job->logs[i]->number >= 0 || job->logs[i]->collectives->len > 0;
  if (!job || !is_job)
    return;
  wpl_job_find_straggler(job, diagnosis->job_findings);
  diagnosis->job = g_steal_pointer(&job);
}

/* Whether a rule has found on the straggler alone what makes it late. */
static gboolean is_cause_told(const WplDiagnosis *diagnosis, const WplStraggler *straggler,
                              const WplFinding *late)
{
  const WplFinding *own = finding_of_rank(diagnosis, straggler->rank);
  if (!own || own->share < late->share / 2)
    return FALSE;
  for (guint i = 0; i < straggler->peers->len; i++) {
    const WplFinding *peers =
        finding_of_rank(diagnosis, g_array_index(straggler->peers, uint32_t, i));
    if (peers && g_str_equal(peers->rule, own->rule) && peers->share > own->share / 2)
      return FALSE;
  }
  for (guint i = 0; i < diagnosis->findings->len; i++) {
    const WplFinding *told = &g_array_index(diagnosis->findings, WplFinding, i);
    /* On a GPU that ranks share, it may be another rank's. */
    if (told->gpu == own->gpu && g_str_equal(told->rule, own->rule) &&
        told->share >= late->share / 2)
      return TRUE;
  }
  return FALSE;
}

/* A cause has one finding. If it has one already, the comparison with the peers goes into a note.
 */
static void add_straggler(WplDiagnosis *diagnosis)
{
  if (diagnosis->job_findings->len == 0)
    return;
  const WplStraggler *straggler = wpl_waits_straggler(diagnosis->job->waits);
  WplFinding late = g_array_index(diagnosis->job_findings, WplFinding, 0);
  if (is_cause_told(diagnosis, straggler, &late)) {
    diagnosis->straggler_note = late.summary;
    return;
  }
  const GArray *gpus = g_array_index(diagnosis->ranks, WplRank, straggler->rank).gpus;
  late.gpu = gpus->len ? g_array_index(gpus, WplTrackId, 0) : 0;
  guint place = 0;
  while (place < diagnosis->findings->len &&
         g_array_index(diagnosis->findings, WplFinding, place).share > late.share)
    place++;
  g_array_insert_val(diagnosis->findings, place, late);
}

/* Those that `stats` and --filter-step take too. */
static const WplSteps *find_leading_steps(const WplDiagnosis *diagnosis)
{
  g_autoptr(GArray) owners = wpl_step_owners(diagnosis->lexicon->report, 0);
  WplStepOwner leader = owners->len ? g_array_index(owners, WplStepOwner, 0) : (WplStepOwner){0};
  const WplSteps *found = diagnosis->cases[0].evidence->steps;
  for (size_t i = 0; i < diagnosis->n_cases + diagnosis->n_rank_cases; i++) {
    const WplSteps *steps = diagnosis->cases[i].evidence->steps;
    if (steps->gpu == leader.gpu && (found->gpu != leader.gpu || steps->process == leader.process))
      found = steps;
  }
  return found;
}

WplDiagnosis *wpl_diagnosis_new(void)
{
  WplDiagnosis *diagnosis = g_atomic_rc_box_new0(WplDiagnosis);
  diagnosis->findings = g_array_new(FALSE, FALSE, sizeof(WplFinding));
  diagnosis->job_findings = wpl_findings_new();
  diagnosis->notes = g_ptr_array_new_null_terminated(1, g_free, TRUE);
  diagnosis->texts = g_string_chunk_new(1024);
  return diagnosis;
}

static WplDiagnosis *diagnose(WplReport *report, WplSpan span, WplJob *given,
                              gboolean withholds_source, const WplProgress *progress,
                              GError **error)
{
  g_autoptr(WplDiagnosis) diagnosis = wpl_diagnosis_new();
  diagnosis->scope = span;
  diagnosis->lexicon = wpl_lexicon_new(report, progress);
  diagnosis->lexicon->withholds_source = withholds_source;
  diagnosis->ranks = wpl_ranks_find(report);
  diagnosis->hang = wpl_hang_find(diagnosis->lexicon);
  diagnosis->moment = wpl_saved_moment_new(diagnosis->lexicon, span);

  Job job = {diagnosis, progress, g_thread_self(), wpl_report_has_code_lines(report)};
  open_cases(diagnosis, &job);
  choose_leaders(diagnosis);
  compare_ranks(diagnosis, given, progress);
  open_rank_cases(diagnosis, &job);
  for (size_t i = 0; i < diagnosis->n_cases + diagnosis->n_rank_cases; i++)
    job.n_inquiries += !diagnosis->cases[i].is_follower;
  wpl_parallel_run(diagnosis->n_cases + diagnosis->n_rank_cases, examine_case, &job);
  for (size_t i = 0; i < WPL_MAX_WORKERS; i++)
    g_clear_pointer(&job.workers[i].links, wpl_links_free);
  if (!wpl_progress_step(progress, _("Analyzing"), 1, error))
    return NULL;

  diagnosis->steps = find_leading_steps(diagnosis);
  gather_findings(diagnosis);
  add_straggler(diagnosis);
  if (diagnosis->moment)
    wpl_moment_explain(diagnosis->moment, diagnosis->texts, diagnosis->findings);
  add_hang(diagnosis);
  if (diagnosis->findings->len == 0)
    find_idlest(diagnosis);
  diagnosis->progress = progress;
  wpl_diagnosis_describe(diagnosis);
  diagnosis->progress = NULL;
  if (!wpl_progress_step(progress, _("Analyzing"), 1, error))
    return NULL;
  return g_steal_pointer(&diagnosis);
}

WplDiagnosis *wpl_diagnose(WplReport *report, const WplProgress *progress, GError **error)
{
  return diagnose(report, WPL_SPAN_ALL, NULL, FALSE, progress, error);
}

WplDiagnosis *wpl_diagnose_job(WplReport *report, WplJob *job, const WplProgress *progress,
                               GError **error)
{
  return diagnose(report, WPL_SPAN_ALL, job, FALSE, progress, error);
}

WplDiagnosis *wpl_diagnose_span(WplReport *report, WplSpan span, const WplProgress *progress,
                                GError **error)
{
  return diagnose(report, span, NULL, FALSE, progress, error);
}

WplDiagnosis *wpl_diagnose_without_source(WplReport *report, WplSpan span,
                                          const WplProgress *progress, GError **error)
{
  return diagnose(report, span, NULL, TRUE, progress, error);
}

WplJob *wpl_diagnosis_job(const WplDiagnosis *diagnosis)
{
  return diagnosis->job;
}

gboolean wpl_diagnosis_has_ranks(const WplDiagnosis *diagnosis)
{
  return diagnosis->recalled
             ? wpl_table_n_rows(diagnosis->recalled->tables[WPL_DIAGNOSIS_RANKS]) > 0
             : diagnosis->job != NULL;
}

WplSpan wpl_diagnosis_steady_span(const WplDiagnosis *diagnosis)
{
  return diagnosis->steps && diagnosis->steps->main ? diagnosis->steps->steady : (WplSpan){0};
}

WplDiagnosis *wpl_diagnosis_ref(WplDiagnosis *diagnosis)
{
  return g_atomic_rc_box_acquire(diagnosis);
}

static void clear_diagnosis(void *data)
{
  WplDiagnosis *diagnosis = data;
  for (size_t i = 0; i < diagnosis->n_cases + diagnosis->n_rank_cases; i++) {
    g_array_unref(diagnosis->cases[i].findings);
    wpl_evidence_free(diagnosis->cases[i].evidence);
    g_free(diagnosis->cases[i].title);
    g_free(diagnosis->cases[i].note);
  }
  g_free(diagnosis->cases);
  g_clear_pointer(&diagnosis->recalled, wpl_recalled_free);
  g_clear_pointer(&diagnosis->hang, wpl_hang_free);
  g_clear_pointer(&diagnosis->moment, wpl_saved_moment_free);
  g_clear_pointer(&diagnosis->hang_lines, wpl_code_lines_free);
  g_array_unref(diagnosis->findings);
  g_clear_pointer(&diagnosis->ranks, g_array_unref);
  g_array_unref(diagnosis->job_findings);
  g_clear_pointer(&diagnosis->job, wpl_job_unref);
  g_free(diagnosis->headline);
  g_ptr_array_unref(diagnosis->notes);
  g_string_chunk_free(diagnosis->texts);
  g_clear_pointer(&diagnosis->lexicon, wpl_lexicon_free);
}

void wpl_diagnosis_unref(WplDiagnosis *diagnosis)
{
  g_atomic_rc_box_release_full(diagnosis, clear_diagnosis);
}

const WplFinding *wpl_diagnosis_findings(const WplDiagnosis *diagnosis, size_t *n_findings)
{
  *n_findings = diagnosis->findings->len;
  return (const WplFinding *)(void *)diagnosis->findings->data;
}

gboolean wpl_diagnosis_is_idle_without_finding(const WplDiagnosis *diagnosis, WplSpan *worst,
                                               WplEventRef *event)
{
  if (worst)
    *worst = diagnosis->idlest_cause.cost.worst;
  if (event)
    *event = diagnosis->idlest_cause.cost.event;
  return diagnosis->recalled ? diagnosis->recalled->has_idlest : diagnosis->idlest != NULL;
}
