#include "diagnosis/rules/weighing.h"

#include "base/i18n.h"
#include "report/vocabulary.h"

/* What is mostly a symptom of other findings must still gain this share of the time that they
 * leave. */
#define MIN_SHARE_OF_SYMPTOM 0.3
/* A general finding ranks below a specific one that gains one part in this many of what it does. */
#define SPECIFIC_FRACTION 4
/* It must then gain this share of what is left. The profiler's cost falls on the launches, and so
 * does any error in taking that out. */
#define MIN_SHARE_AFTER_CAUSE 0.5

/* What a fix leaves may itself be quicker than it was: the host by up to this share, and the GPU,
 * whose clock depends on its load, by the second. Both apply as far as the fix changes the run. */
#define HOST_LEEWAY 0.75
#define GPU_LEEWAY 0.1
/* A host that keeps its GPU this busy has had no need to hurry, so the run says little about its
 * speed, and all of its leeway applies. */
#define HIDDEN_HOST_SHARE 0.9
/* A root cause that idles the GPU for this share of the time is told even if its replay gains
 * nothing, where nothing else is. */
#define MIN_EVIDENT_SHARE 0.5

typedef struct {
  WplDraft *draft;
  int64_t gain;
  int64_t gain_before; /* of the fixes before it, if `gain` is what they leave; else 0 */
  int64_t rank;        /* 0 until it is accepted */
  gboolean defies_replay;
} Candidate;

typedef struct {
  const WplInquiry *inquiry;
  gboolean can_predict;
  GArray *candidates;
  GPtrArray *accepted; /* the likely fixes so far */
  int64_t accepted_gain;
} Weighing;

static void apply(WplEdits *edits, const WplEdit *edit)
{
  switch (edit->sort) {
  case WPL_EDIT_DURATION:
    wpl_edit_duration(edits, edit->node, MIN(edit->ns, wpl_edits_duration(edits, edit->node)));
    break;
  case WPL_EDIT_REMOVE:
    wpl_edit_remove(edits, edit->node);
    break;
  case WPL_EDIT_OVERLAP:
    wpl_edit_overlap(edits, edit->node);
    break;
  case WPL_EDIT_NO_WAIT:
    wpl_edit_no_wait(edits, edit->node);
    break;
  case WPL_EDIT_NO_RELAYS:
    wpl_edit_no_relays(edits, edit->thread, edit->span);
    break;
  case WPL_EDIT_HOST_TIME:
    wpl_edit_host_time(edits, edit->thread, edit->span, edit->fraction);
    break;
  case WPL_EDIT_LAUNCHES:
    wpl_edit_add_launches(edits, edit->node, edit->fraction);
    break;
  case WPL_EDIT_GRAPHS:
    wpl_edit_graphs(edits, edit->span);
    break;
  }
}

typedef struct {
  const WplReplaySample *sample;
  const GPtrArray *fixes;
  double host_saving; /* the share of the host's remaining time that goes too */
} Fixing;

/* Graphs reach from one wait to the next, so they are made once the waits are settled. Work that is
 * only moved goes after the caches have been warmed for the rest. */
typedef enum {
  STAGE_PLAIN,
  STAGE_GRAPHS,
  STAGE_MOVED,
} Stage;

static Stage stage_of(const WplEdit *edit)
{
  return edit->is_moved ? STAGE_MOVED : edit->sort == WPL_EDIT_GRAPHS ? STAGE_GRAPHS : STAGE_PLAIN;
}

static void apply_stage(WplEdits *edits, const GPtrArray *fixes, uint32_t item, Stage stage)
{
  for (guint i = 0; i < fixes->len; i++) {
    const GArray *fix = fixes->pdata[i];
    for (guint k = 0; k < fix->len; k++) {
      const WplEdit *edit = &g_array_index(fix, WplEdit, k);
      if (edit->item == item && stage_of(edit) == stage)
        apply(edits, edit);
    }
  }
}

static void apply_fixes(const WplReplay *replay, WplEdits *edits, void *user_data)
{
  const Fixing *fixing = user_data;
  uint32_t item = 0;
  while (fixing->sample->items[item].replay != replay)
    item++;
  apply_stage(edits, fixing->fixes, item, STAGE_PLAIN);
  apply_stage(edits, fixing->fixes, item, STAGE_GRAPHS);
  wpl_edit_warmth(edits);
  apply_stage(edits, fixing->fixes, item, STAGE_MOVED);
  if (fixing->host_saving > 0)
    wpl_edit_host_speed(edits, 1 - fixing->host_saving);
}

static int64_t replay_fixes(const WplInquiry *inquiry, const GPtrArray *fixes)
{
  return wpl_replay_sample_gain(inquiry->sample, apply_fixes, &(Fixing){inquiry->sample, fixes});
}

int64_t wpl_fix_gain(const WplInquiry *inquiry, GArray *fix)
{
  g_autoptr(GPtrArray) fixes = g_ptr_array_new();
  g_ptr_array_add(fixes, fix);
  return replay_fixes(inquiry, fixes);
}

static gboolean is_replayed(const Weighing *weighing, const WplDraft *draft)
{
  return weighing->can_predict && draft->likely->len + draft->best->len > 0;
}

static gboolean mends_host(const WplDraft *draft)
{
  for (guint i = 0; i < draft->likely->len; i++) {
    WplEditSort sort = g_array_index(draft->likely, WplEdit, i).sort;
    if (sort == WPL_EDIT_HOST_TIME || sort == WPL_EDIT_GRAPHS || sort == WPL_EDIT_NO_WAIT)
      return TRUE;
  }
  return FALSE;
}

static gboolean makes_graphs(const WplDraft *draft)
{
  for (guint i = 0; i < draft->likely->len; i++)
    if (g_array_index(draft->likely, WplEdit, i).sort == WPL_EDIT_GRAPHS)
      return TRUE;
  return FALSE;
}

/* Where the profiler dropped work, the GPU may have been busy whatever the host did. */
static int64_t estimate_gain(const WplEvidence *evidence, const WplDraft *draft)
{
  int64_t gain = draft->estimate ? draft->estimate : draft->cost.ns;
  if (mends_host(draft) &&
      wpl_report_has_diagnostic(evidence->lexicon->report, WPL_DIAGNOSTIC_LOST_WORK))
    gain -= MIN(gain, wpl_ledger_tagged(evidence->judged_idle, WPL_IDLE_UNKNOWN));
  return gain;
}

static int64_t gain_of(const Weighing *weighing, const WplDraft *draft)
{
  if (!is_replayed(weighing, draft))
    return estimate_gain(weighing->inquiry->evidence, draft);
  g_autoptr(GPtrArray) fixes = g_ptr_array_new();
  g_ptr_array_add(fixes, draft->likely);
  return replay_fixes(weighing->inquiry, fixes);
}

static WplUnsure judge_fix(const WplReplaySample *sample, GArray *fix)
{
  g_autoptr(GPtrArray) fixes = g_ptr_array_new();
  g_ptr_array_add(fixes, fix);
  return wpl_replay_sample_unsure(sample, apply_fixes, &(Fixing){sample, fixes});
}

gboolean wpl_fix_is_sure(const WplInquiry *inquiry, GArray *fix)
{
  return judge_fix(inquiry->sample, fix) == WPL_SURE;
}

static WplUnsure find_unsure(const Weighing *weighing, const WplDraft *draft)
{
  if (!is_replayed(weighing, draft))
    return weighing->can_predict ? WPL_SURE : WPL_UNSURE_LAUNCHES;
  return judge_fix(weighing->inquiry->sample, draft->likely);
}

/* `share` is of the time that the fixes so far leave. */
static gboolean is_enough(const Weighing *weighing, int64_t gain, double share)
{
  int64_t left = weighing->inquiry->sample->unprofiled - weighing->accepted_gain;
  return share == 0 ||
         (wpl_inquiry_matters(weighing->inquiry, gain) && (double)gain >= share * (double)left);
}

static int compare_candidates(const void *first, const void *second)
{
  const Candidate *a = first, *b = second;
  if (a->draft->depth != b->draft->depth)
    return a->draft->depth < b->draft->depth ? -1 : 1;
  return (a->gain < b->gain) - (a->gain > b->gain);
}

/* Adds the fix to the accepted ones, and gives what it gains on top of them. */
static int64_t stack_fix(Weighing *weighing, const Candidate *candidate)
{
  g_ptr_array_add(weighing->accepted, candidate->draft->likely);
  return weighing->accepted->len == 1 ? candidate->gain
                                      : MAX(0, replay_fixes(weighing->inquiry, weighing->accepted) -
                                                   weighing->accepted_gain);
}

static gboolean yields(const Candidate *candidate, const Candidate *earlier)
{
  const WplDraft *other = earlier->draft;
  gboolean is_specific = other->depth < WPL_DEPTH_MEANS ||
                         (other->source && other->source != candidate->draft->source);
  return candidate->draft->is_general && earlier->rank && is_specific && !other->is_of_machine &&
         earlier->gain >= candidate->gain / SPECIFIC_FRACTION;
}

static gboolean follows_cause(const Weighing *weighing, const Candidate *candidate)
{
  for (guint i = 0; weighing->accepted_gain > 0 && i < weighing->candidates->len; i++)
    if (yields(candidate, &g_array_index(weighing->candidates, Candidate, i)))
      return TRUE;
  return FALSE;
}

static gboolean is_exposed_by_wait(const Weighing *weighing, const WplDraft *draft)
{
  const Candidate *first = &g_array_index(weighing->candidates, Candidate, 0);
  return draft->is_host_work && first->rank && first->draft->depth == WPL_DEPTH_NEEDLESS;
}

/* One that keeps most of its gain is a cause of its own. One that keeps less is told with what it
 * keeps, below the fixes that took the rest. */
static gboolean accept(Weighing *weighing, Candidate *candidate)
{
  const WplDraft *draft = candidate->draft;
  if (!is_enough(weighing, candidate->gain, draft->min_share))
    return FALSE;
  if (!is_replayed(weighing, draft))
    return TRUE;
  int64_t further = stack_fix(weighing, candidate);
  gboolean follows = follows_cause(weighing, candidate);
  gboolean is_symptom =
      follows || further < candidate->gain / 2 || is_exposed_by_wait(weighing, draft);
  double share = follows                          ? MIN_SHARE_AFTER_CAUSE
                 : draft->depth < WPL_DEPTH_MEANS ? draft->min_share
                                                  : MIN_SHARE_OF_SYMPTOM;
  if (is_symptom ? draft->min_share > 0 && !is_enough(weighing, further, share)
                 : !draft->is_general &&
                       (double)candidate->gain <
                           draft->min_share * (double)(weighing->inquiry->sample->unprofiled -
                                                       weighing->inquiry->coreless)) {
    g_ptr_array_remove_index(weighing->accepted, weighing->accepted->len - 1);
    return FALSE;
  }
  if (is_symptom) {
    candidate->gain = further;
    candidate->gain_before = weighing->accepted_gain;
  }
  weighing->accepted_gain += further;
  return TRUE;
}

/* It gains too little by itself, because the other findings hide it. */
static gboolean accept_as_hidden(Weighing *weighing, Candidate *candidate)
{
  if (!candidate->draft->may_be_hidden || weighing->accepted_gain == 0 ||
      wpl_inquiry_matters(weighing->inquiry, candidate->gain))
    return FALSE;
  candidate->gain = stack_fix(weighing, candidate);
  candidate->gain_before = weighing->accepted_gain;
  weighing->accepted_gain += candidate->gain;
  return TRUE;
}

/* The replay may hold on to a delay whose cause it doesn't follow. */
static gboolean accept_as_evident(Weighing *weighing, Candidate *candidate)
{
  const WplDraft *draft = candidate->draft;
  if (weighing->accepted->len > 0 || draft->depth > WPL_DEPTH_ROOT || !mends_host(draft) ||
      (double)draft->cost.ns < MIN_EVIDENT_SHARE * (double)weighing->inquiry->length)
    return FALSE;
  g_ptr_array_add(weighing->accepted, draft->likely);
  candidate->gain = draft->cost.ns;
  return candidate->defies_replay = TRUE;
}

static int64_t find_rank(const Weighing *weighing, const Candidate *candidate)
{
  int64_t rank = candidate->gain;
  for (guint i = 0; i < weighing->candidates->len; i++) {
    const Candidate *earlier = &g_array_index(weighing->candidates, Candidate, i);
    if (earlier->rank && (candidate->gain_before > 0 || yields(candidate, earlier)))
      rank = MIN(rank, earlier->rank - 1);
  }
  return MAX(1, rank);
}

static int64_t gain_at_best(const WplInquiry *inquiry, const WplDraft *draft)
{
  const WplReplaySample *sample = inquiry->sample;
  double idle = (double)wpl_ledger_total(inquiry->evidence->judged_idle).ns;
  gboolean is_host_hidden = idle <= (1 - HIDDEN_HOST_SHARE) * (double)inquiry->length;
  g_autoptr(GPtrArray) fixes = g_ptr_array_new();
  g_ptr_array_add(fixes, draft->likely);
  g_ptr_array_add(fixes, draft->best);
  Fixing fixing = {sample, fixes};
  double whole = (double)MAX(1, sample->unprofiled);
  double change = MIN(1, (double)wpl_replay_sample_gain(sample, apply_fixes, &fixing) / whole);
  fixing.host_saving = is_host_hidden ? HOST_LEEWAY : MIN(HOST_LEEWAY, change);
  int64_t gain = wpl_replay_sample_gain(sample, apply_fixes, &fixing);
  return gain + (int64_t)(GPU_LEEWAY * change * MAX(0, whole - (double)gain));
}

/* It counts from the run as it was recorded, so it holds whether the fixed program is measured with
 * the profiler or without. */
static int64_t find_bound(const Weighing *weighing, const Candidate *candidate)
{
  const WplInquiry *inquiry = weighing->inquiry;
  const WplDraft *draft = candidate->draft;
  int64_t most = candidate->gain;
  if (is_replayed(weighing, draft)) {
    int64_t best = gain_at_best(inquiry, draft);
    most = MAX(most, best);
    most = wpl_add_saturating(most, MAX(0, inquiry->length - inquiry->sample->unprofiled));
  }
  most = MIN(wpl_add_saturating(most, draft->leeway), inquiry->length);
  return MAX(1, most);
}

/* What stands for a cut step must not add idle time that the run did not have. */
static int64_t find_cost(const WplInquiry *inquiry, const WplDraft *draft)
{
  int64_t idle = wpl_ledger_total(inquiry->evidence->judged_idle).ns;
  return (double)draft->cost.ns <= inquiry->scale * (double)idle ? MIN(draft->cost.ns, idle)
                                                                 : draft->cost.ns;
}

/* In one block of memory. */
static WplCodeLine *copy_line(const WplCodeLine *line)
{
  if (!line)
    return NULL;
  WplCodeLine *copy = g_malloc(sizeof *copy + strlen(line->file) + strlen(line->function) + 2);
  char *file = (char *)(copy + 1), *function = g_stpcpy(file, line->file) + 1;
  g_stpcpy(function, line->function);
  *copy = *line;
  copy->file = file;
  copy->function = function;
  return copy;
}

static WplFinding make_finding(const Weighing *weighing, const Candidate *candidate)
{
  const WplInquiry *inquiry = weighing->inquiry;
  const WplDraft *draft = candidate->draft;
  WplUnsure unsure =
      candidate->defies_replay ? WPL_UNSURE_UNEXPLAINED : find_unsure(weighing, draft);
  int64_t length = inquiry->length, most = find_bound(weighing, candidate);
  if (is_replayed(weighing, draft) && unsure)
    most = MAX(most, MIN(draft->cost.ns, length));
  else if (is_replayed(weighing, draft))
    length = inquiry->sample->unprofiled - candidate->gain_before;
  if (!unsure && is_replayed(weighing, draft) && makes_graphs(draft))
    wpl_say(draft->cure, _("The gain is for the same kernels in a graph. Merging them can gain "
                           "more."));
  if (draft->changes_results)
    wpl_say(draft->cure, _("This changes numerical results."));
  WplFinding finding = {
      .rule = draft->rule,
      .title = draft->title,
      .summary = g_strdup(draft->summary->str),
      .cure = g_strdup(draft->cure->str),
      .changes_results = draft->changes_results,
      .cost_ns = find_cost(inquiry, draft),
      .gain_ns = unsure ? -1 : MIN(candidate->gain, MIN(most, MAX(0, length))),
      .max_gain_ns = most,
      .length_ns = MAX(1, length),
      .n_steps = inquiry->n_steps > 1 ? inquiry->steps_worth : 0,
      .gpu = inquiry->evidence->gpu,
      .worst = draft->cost.worst,
      .event = draft->cost.event,
      .source = copy_line(draft->source),
      .place = draft->place ? draft->place->brief : NULL,
      .rank_ns = candidate->rank,
      .is_further = candidate->gain_before > 0 && !unsure,
  };
  finding.share = (double)wpl_finding_worth(&finding) / (double)finding.length_ns;
  wpl_finding_tell_gain(&finding, inquiry->length, unsure);
  return finding;
}

static void add_findings(Weighing *weighing, gboolean (*accepts)(Weighing *, Candidate *),
                         GArray *findings)
{
  for (guint i = 0; i < weighing->candidates->len; i++) {
    Candidate *candidate = &g_array_index(weighing->candidates, Candidate, i);
    if (candidate->rank || !accepts(weighing, candidate))
      continue;
    candidate->rank = find_rank(weighing, candidate);
    if (candidate->draft->retell && candidate->gain_before > 0)
      candidate->draft->retell(weighing->inquiry, candidate->draft,
                               (GArray **)weighing->accepted->pdata, weighing->accepted->len - 1);
    WplFinding finding = make_finding(weighing, candidate);
    g_array_append_val(findings, finding);
  }
}

void wpl_weigh_drafts(const WplInquiry *inquiry, GArray *findings)
{
  g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
  g_autoptr(GPtrArray) accepted = g_ptr_array_new();
  Weighing weighing = {
      inquiry,
      wpl_replay_sample_has_launches(inquiry->sample) &&
          !wpl_report_has_diagnostic(inquiry->lexicon->report, WPL_DIAGNOSTIC_LOST_WORK),
      candidates, accepted};
  for (guint i = 0; i < inquiry->drafts->len; i++) {
    Candidate candidate = {inquiry->drafts->pdata[i]};
    if (candidate.draft->summary->len == 0)
      continue;
    candidate.gain = gain_of(&weighing, candidate.draft);
    g_array_append_val(candidates, candidate);
  }
  g_array_sort(candidates, compare_candidates);
  add_findings(&weighing, accept, findings);
  add_findings(&weighing, accept_as_hidden, findings);
  add_findings(&weighing, accept_as_evident, findings);
}
