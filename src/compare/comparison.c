/* Pairs the figures of two runs by name, and tells changes from noise. */
#include "compare/changes.h"

#include "base/error.h"
#include "base/i18n.h"
#include "compare/measure.h"
#include "semantics/watched.h"

#include <math.h>

/* A change is noise if it is small beside the figure or beside the run; or if it is within so many
 * standard errors, unless it is large all the same. */
#define NOISE_SHARE 0.02
#define NOISE_SHARE_OF_RUN 0.005
#define NOISE_ERRORS 2
#define LARGE_SHARE 0.25
#define KERNEL_SHARE 0.1

typedef struct {
  WplComparison *comparison;
  GHashTable *paired; /* changes by subject */
  int side;           /* that is being measured */
} Pairing;

static WplFigurePair *add_change(WplComparison *comparison, WplSubject subject, const char *key,
                                 const char *title)
{
  WplFigurePair *change = g_new(WplFigurePair, 1);
  title = subject.name ? subject.name->brief : title;
  *change = (WplFigurePair){
      .section = subject.section,
      .tag = subject.tag,
      .key = key,
      .name = subject.name,
      .range = subject.range,
      .title = subject.range ? g_strdup_printf(_("%s in “%s”"), title, subject.range->brief)
                             : g_strdup(title),
  };
  g_ptr_array_add(comparison->sections[subject.section], change);
  return change;
}

static WplFigurePair *find_change(Pairing *pairing, WplSubject subject)
{
  WplComparison *comparison = pairing->comparison;
  if (subject.section == WPL_SECTION_RUN)
    return comparison->sections[WPL_SECTION_RUN]->pdata[subject.tag];
  const char *name = wpl_name_text(subject.name);
  g_autofree char *key = g_strdup_printf("%u %u %zu %s%s", subject.section, subject.tag,
                                         strlen(name), name, wpl_name_text(subject.range));
  WplFigurePair *change = g_hash_table_lookup(pairing->paired, key);
  if (change)
    return change;
  if (subject.section == WPL_SECTION_IDLE)
    change = add_change(comparison, subject, wpl_idle_cause_name(subject.tag),
                        wpl_idle_cause_title(subject.tag));
  else if (subject.section == WPL_SECTION_FAMILIES)
    change = add_change(comparison, subject, wpl_family_name(subject.tag),
                        wpl_family_title(subject.tag));
  else
    change = add_change(comparison, subject, NULL, NULL);
  g_hash_table_insert(pairing->paired, g_steal_pointer(&key), change);
  return change;
}

static WplFigure *find_figure(WplSubject subject, void *user_data)
{
  Pairing *pairing = user_data;
  WplFigurePair *change = find_change(pairing, subject);
  if (subject.section == WPL_SECTION_KERNELS &&
      WPL_KIND_BIT(subject.name->kind) & WPL_KINDS_COMPUTE)
    change->families |= 1U << subject.family;
  return pairing->side == 0 ? &change->a : &change->b;
}

static void add_run_rows(WplComparison *comparison)
{
  static const char *const words[WPL_N_RUN_FIGURES][2] = {
      {"wall", N_("Wall time")},
      {"busy", N_("GPU busy")},
      {"kernel", N_("Kernel time")},
      {"copy", N_("Copy time")},
      {"overlap", N_("Copies during kernels")},
      {"idle", N_("GPU idle")},
      {"calls", N_("CUDA calls")},
  };
  for (WplRunFigure i = 0; i < WPL_N_RUN_FIGURES; i++)
    add_change(comparison, (WplSubject){WPL_SECTION_RUN, i}, words[i][0], _(words[i][1]));
}

static WplFigure measure_kind(const WplStepMatch *match, const WplStepKind *kind, int side)
{
  const WplTally *durations = &kind->durations[side];
  double unit = match->steps_in_unit[side];
  if (!kind->phases[side])
    return (WplFigure){0};
  return (WplFigure){unit * wpl_tally_mean(durations),
                     (double)wpl_step_kind_count(kind, side) / unit,
                     pow(unit * wpl_tally_deviation(durations), 2) / (double)durations->count};
}

static void add_steps(WplComparison *comparison)
{
  const WplStepMatch *match = &comparison->steps;
  const WplName *a = comparison->diagnoses[0]->steps->range,
                *b = comparison->diagnoses[1]->steps->range;
  comparison->step = a && b && g_str_equal(a->text, b->text) ? a : NULL;
  for (unsigned i = 0; i < match->n_kinds; i++) {
    const WplStepKind *kind = &match->kinds[i];
    const char *name = kind->phases[kind->phases[0] == NULL]->name;
    WplFigurePair *change = add_change(comparison, (WplSubject){WPL_SECTION_STEPS, i}, name, name);
    change->a = measure_kind(match, kind, 0);
    change->b = measure_kind(match, kind, 1);
  }
}

static gboolean are_close(int64_t a, int64_t b, double share)
{
  return fabs((double)a - (double)b) <= share * (double)MIN(a, b);
}

/* A rare slow step, such as one with a checkpoint, weighs more in the mean of a short run. The runs
 * then agree in their usual step and in their slowest. */
static gboolean differ_in_length_alone(const WplStepKind *kind)
{
  const WplPhase *a = kind->phases[0], *b = kind->phases[1];
  return a && b && a->durations.count != b->durations.count &&
         are_close(a->median, b->median, NOISE_SHARE) &&
         are_close(a->durations.max, b->durations.max, LARGE_SHARE);
}

static WplVerdict judge(const WplComparison *comparison, const WplFigurePair *change)
{
  const WplFigurePair *walls = wpl_comparison_figure(comparison, WPL_RUN_WALL);
  double wall = MIN(walls->a.ns, walls->b.ns);
  WplSection section = change->section;
  double size = fabs(wpl_change_difference(change));
  gboolean negligible = size <= NOISE_SHARE_OF_RUN * wall;
  /* A kernel or a range that comes or goes is a change of the program, however short. Short OS
   * calls and idle causes come and go by chance. */
  gboolean by_chance = section == WPL_SECTION_IDLE || section == WPL_SECTION_RUN ||
                       (change->name && change->name->kind == WPL_KIND_OSRT);
  if (size > 0 && (change->a.ns == 0 || change->b.ns == 0) && !(negligible && by_chance))
    return change->a.ns == 0 ? WPL_VERDICT_APPEARED : WPL_VERDICT_VANISHED;
  /* Kernels repeat so exactly that a small one's change can be trusted. */
  if (section == WPL_SECTION_KERNELS && size >= KERNEL_SHARE * change->a.ns)
    negligible = FALSE;
  const WplStepKind *kind =
      &comparison->steps.kinds[section == WPL_SECTION_STEPS ? change->tag : 0];
  gboolean is_of_whole_step = section == WPL_SECTION_STEPS || change == walls;
  if (is_of_whole_step && kind->stalls == WPL_STALLS_NOT_REACHED)
    return WPL_VERDICT_NOISE;
  gboolean is_large =
      (size >= LARGE_SHARE * MIN(change->a.ns, change->b.ns) && !differ_in_length_alone(kind)) ||
      (is_of_whole_step && kind->stalls == WPL_STALLS_RECUR);
  if (negligible || size < NOISE_SHARE * change->a.ns ||
      (size < NOISE_ERRORS * sqrt(change->a.variance + change->b.variance) && !is_large))
    return WPL_VERDICT_NOISE;
  return change->b.ns > change->a.ns ? WPL_VERDICT_MORE : WPL_VERDICT_LESS;
}

static int compare_changes(const void *first, const void *second)
{
  const WplFigurePair *a = *(WplFigurePair *const *)first, *b = *(WplFigurePair *const *)second;
  if ((a->verdict == WPL_VERDICT_NOISE) != (b->verdict == WPL_VERDICT_NOISE))
    return a->verdict == WPL_VERDICT_NOISE ? 1 : -1;
  double size_a = fabs(wpl_change_difference(a)), size_b = fabs(wpl_change_difference(b));
  if (size_a != size_b)
    return size_a < size_b ? 1 : -1;
  if (a->a.ns != b->a.ns)
    return a->a.ns < b->a.ns ? 1 : -1;
  return strcmp(a->title, b->title);
}

static void judge_all(WplComparison *comparison)
{
  for (WplSection section = 0; section < WPL_N_SECTIONS; section++) {
    GPtrArray *changes = comparison->sections[section];
    for (guint i = 0; i < changes->len; i++)
      ((WplFigurePair *)changes->pdata[i])->verdict = judge(comparison, changes->pdata[i]);
    if (section > WPL_SECTION_STEPS)
      g_ptr_array_sort(changes, compare_changes);
  }
}

static void free_change(void *data)
{
  g_free(((WplFigurePair *)data)->title);
  g_free(data);
}

static void clear_shortfall(void *data)
{
  g_free(((WplShortfall *)data)->message);
}

static GArray *shortfalls_new(void)
{
  GArray *shortfalls = g_array_new(FALSE, FALSE, sizeof(WplShortfall));
  g_array_set_clear_func(shortfalls, clear_shortfall);
  return shortfalls;
}

WplComparison *wpl_compare(WplReport *a, WplReport *b, const WplProgress *progress, GError **error)
{
  WplReport *watched = wpl_watched(a).is_watched ? a : wpl_watched(b).is_watched ? b : NULL;
  if (watched) {
    wpl_error_in_file(
        error, WPL_ERROR_FAILED, wpl_report_part(watched, 0)->source,
        _("a watch traces too few steps to be compared. While the program is watched, "
          "`warpline start --duration=5 -o NAME` makes a full trace, which can be compared"));
    return NULL;
  }
  g_autoptr(WplComparison) comparison = g_atomic_rc_box_new0(WplComparison);
  for (WplSection section = 0; section < WPL_N_SECTIONS; section++)
    comparison->sections[section] = g_ptr_array_new_with_free_func(free_change);
  comparison->failures = shortfalls_new();
  comparison->less_work = shortfalls_new();
  for (int side = 0; side < 2; side++) {
    comparison->diagnoses[side] = wpl_diagnose(side == 0 ? a : b, progress, error);
    if (!comparison->diagnoses[side])
      return NULL;
    comparison->has_gpus |= wpl_diagnosis_n_gpus(comparison->diagnoses[side]) > 0;
  }
  comparison->steps = wpl_match_steps(comparison->diagnoses[0], comparison->diagnoses[1]);
  add_run_rows(comparison);
  add_steps(comparison);
  g_autoptr(GHashTable) paired = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (int side = 0; side < 2; side++)
    wpl_measure_run(comparison, side, find_figure, &(Pairing){comparison, paired, side}, progress);
  if (!wpl_progress_step(progress, _("Analyzing"), 1, error))
    return NULL;
  judge_all(comparison);
  comparison->anchors = wpl_comparison_find_anchors(comparison);
  wpl_comparison_find_shortfalls(comparison);
  comparison->summary = wpl_comparison_write_summary(comparison);
  comparison->overview = wpl_comparison_write_overview(comparison);
  comparison->leads = wpl_comparison_find_leads(comparison);
  return g_steal_pointer(&comparison);
}

WplComparison *wpl_comparison_ref(WplComparison *comparison)
{
  return g_atomic_rc_box_acquire(comparison);
}

static void clear_comparison(void *data)
{
  WplComparison *comparison = data;
  for (WplSection section = 0; section < WPL_N_SECTIONS; section++)
    g_ptr_array_unref(comparison->sections[section]);
  g_clear_pointer(&comparison->diagnoses[0], wpl_diagnosis_unref);
  g_clear_pointer(&comparison->diagnoses[1], wpl_diagnosis_unref);
  g_clear_pointer(&comparison->anchors, g_array_unref);
  g_clear_pointer(&comparison->leads, g_array_unref);
  g_array_unref(comparison->failures);
  g_array_unref(comparison->less_work);
  g_free(comparison->summary);
  g_free(comparison->overview.title);
  g_free(comparison->overview.times);
  g_free(comparison->overview.warnings);
  g_free(comparison->overview.findings);
  g_free(comparison->overview.notes);
}

void wpl_comparison_unref(WplComparison *comparison)
{
  g_atomic_rc_box_release_full(comparison, clear_comparison);
}

WplDiagnosis *wpl_comparison_diagnosis(const WplComparison *comparison, int side)
{
  return comparison->diagnoses[side];
}
