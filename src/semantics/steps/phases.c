#include "semantics/steps/phases-private.h"

#include <math.h>

/* A loop of single launches has millions of steps, so each is packed into 32 bits: its kind, and
 * its duration or else a mark that this is in `long_durations`. */
#define KIND_BITS 6
#define MAX_KINDS (1 << KIND_BITS)
#define LONG_MARK (UINT32_MAX >> KIND_BITS)
#define N_REMEMBERED 256
#define N_BINS 1024
#define N_TAILS 15

/* Steps that share this much of their kernels, by name, are of one kind. Kinds that share this much
 * by role are one phase, unless one is a heavier variant of a kind that has most of the steps. */
#define SAME_KIND 0.9
#define SAME_PHASE 0.75
#define DOMINANT_SHARE 0.66
#define MAX_STEADY_PHASES (WPL_MAX_PHASES - 3)

/* The first steps are warm-up while they take this many times their phase's median. */
#define COLD_SLOWNESS 1.5
#define WARM_SLOWNESS 3.0
/* So are up to this many steps of a sort that never comes back. */
#define MAX_ONE_OFF_STEPS 10
/* So are those up to one that takes this many times as long, in this first part of the steps. */
#define SET_UP_SLOWNESS 10
#define EARLY_FRACTION 10

typedef struct {
  WplProfile profile; /* of its first step */
  uint64_t count, n_loading;
  double work, time;
  guint group;
} Kind;

struct WplStepLog {
  WplSteps *steps;
  GArray *kinds;
  struct {
    uint64_t hash;
    guint kind;
  } remembered[N_REMEMBERED];
  WplSpan open; /* the last step, whose duration is not yet known */
  guint open_kind;
  int64_t tails[N_TAILS]; /* of the latest steps: from the end of the work to the next step */
};

WplStepLog *wpl_step_log_new(WplSteps *steps)
{
  WplStepLog *log = g_new0(WplStepLog, 1);
  log->steps = steps;
  log->kinds = g_array_new(FALSE, FALSE, sizeof(Kind));
  steps->packed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  steps->long_durations = g_array_new(FALSE, FALSE, sizeof(int64_t));
  return log;
}

static Kind *kind_at(const WplStepLog *log, guint index)
{
  return &g_array_index(log->kinds, Kind, index);
}

static double likeness(const WplProfile *a, const WplProfile *b, gboolean by_name)
{
  uint32_t overlap = by_name ? wpl_profile_overlap(a->by_name, b->by_name)
                             : wpl_profile_overlap(a->by_role, b->by_role);
  uint32_t most = MAX(a->n_kernels, b->n_kernels);
  return most ? (double)overlap / most : 1;
}

static guint find_kind(WplStepLog *log, WplItems work)
{
  Kind made = {0};
  wpl_profile_measure(&made.profile, work);
  guint nearest = 0;
  double most = -1;
  for (guint i = 0; i < log->kinds->len && most < 1; i++) {
    double like = likeness(&kind_at(log, i)->profile, &made.profile, TRUE);
    nearest = like > most ? i : nearest;
    most = MAX(most, like);
  }
  if (most >= SAME_KIND || log->kinds->len == MAX_KINDS)
    return nearest;
  g_array_append_val(log->kinds, made);
  return log->kinds->len - 1;
}

static void close_step(WplStepLog *log, int64_t end)
{
  int64_t duration = end - log->open.start;
  uint32_t packed = (uint32_t)MIN(duration, LONG_MARK) << KIND_BITS | log->open_kind;
  g_array_append_val(log->steps->packed, packed);
  if (duration >= LONG_MARK)
    g_array_append_val(log->steps->long_durations, duration);
  kind_at(log, log->open_kind)->time += (double)duration;
}

void wpl_step_log_add(WplStepLog *log, WplSpan span, WplItems work)
{
  if (log->steps->n_steps++ == 0) {
    log->steps->start = span.start;
  } else {
    span.start = MAX(span.start, log->open.start);
    close_step(log, span.start);
    log->tails[(log->steps->n_steps - 2) % N_TAILS] = MAX(0, span.start - log->open.end);
  }
  uint64_t hash = wpl_items_hash(work);
  __auto_type known = &log->remembered[(hash >> 24) % N_REMEMBERED];
  if (known->hash != hash) {
    known->hash = hash;
    known->kind = find_kind(log, work);
  }
  Kind *kind = kind_at(log, known->kind);
  kind->count++;
  gboolean loads = FALSE;
  for (size_t i = 0; i < work.n; i++) {
    kind->work += work.at[i].n_kernels ? work.at[i].duration : 0;
    loads |= wpl_item_has(&work.at[i], WPL_SIGN_LOADED);
  }
  kind->n_loading += loads;
  log->open = (WplSpan){span.start, MAX(span.start, span.end)};
  log->open_kind = known->kind;
}

gboolean wpl_steps_next(const WplSteps *steps, WplStep *step)
{
  if (step->index == steps->n_steps)
    return FALSE;
  uint32_t packed = g_array_index(steps->packed, uint32_t, step->index);
  int64_t start = step->index ? step->span.end : steps->start, duration = packed >> KIND_BITS;
  if (duration == LONG_MARK)
    duration = g_array_index(steps->long_durations, int64_t, step->n_long++);
  step->number = steps->n_skipped + ++step->index;
  step->span = (WplSpan){start, start + duration};
  step->phase =
      &steps->phases[step->number <= steps->n_warm_up ? WPL_PHASE_WARM_UP
                                                      : steps->phase_of_kind[packed % MAX_KINDS]];
  return TRUE;
}

/* The duration with `rank` shorter ones in the phase. Each pass narrows it down to one bin, so that
 * nothing is copied or sorted. */
static int64_t select_duration(const WplSteps *steps, const WplPhase *phase, uint64_t rank)
{
  int64_t low = phase->durations.min, high = phase->durations.max;
  while (low < high) {
    uint64_t counts[N_BINS] = {0}, range = (uint64_t)(high - low);
    int shift = 0;
    while (range >> shift >= N_BINS)
      shift++;
    for (WplStep step = {0}; wpl_steps_next(steps, &step);) {
      uint64_t offset = (uint64_t)(step.span.end - step.span.start - low);
      if (step.phase == phase && offset <= range)
        counts[offset >> shift]++;
    }
    uint64_t bin = 0;
    while (rank >= counts[bin])
      rank -= counts[bin++];
    low += (int64_t)(bin << shift);
    high = low + MIN(high - low, (INT64_C(1) << shift) - 1);
  }
  return low;
}

int64_t wpl_phase_percentile(const WplSteps *steps, const WplPhase *phase, double share)
{
  uint64_t n_within = (uint64_t)ceil(share * (double)phase->durations.count);
  return select_duration(steps, phase, CLAMP(n_within, 1, phase->durations.count) - 1);
}

static void measure_phases(WplSteps *steps)
{
  for (size_t i = 0; i < WPL_MAX_PHASES; i++)
    steps->phases[i].durations = (WplTally){0};
  for (WplStep step = {0}; wpl_steps_next(steps, &step);) {
    WplPhase *phase = &steps->phases[step.phase - steps->phases];
    phase->span =
        (WplSpan){phase->durations.count ? phase->span.start : step.span.start, step.span.end};
    wpl_tally_add(&phase->durations, step.span.end - step.span.start);
  }
  for (WplPhase *phase = steps->phases; phase < steps->phases + WPL_MAX_PHASES; phase++) {
    uint64_t count = phase->durations.count;
    int64_t lower = count ? select_duration(steps, phase, (count - 1) / 2) : 0;
    int64_t upper = count && count % 2 == 0 ? select_duration(steps, phase, count / 2) : lower;
    phase->median = lower + (upper - lower) / 2;
  }
}

typedef struct {
  const Kind *first;
  uint64_t count;
  double time;
} Group;

static int compare_counts(const void *first, const void *second)
{
  const Kind *a = *(Kind *const *)first, *b = *(Kind *const *)second;
  return (a->count < b->count) - (a->count > b->count);
}

/* Prefill is decoding with other kernels and more work. A smaller last batch is less work, and
 * where every step has its own shapes, no kind is the usual one. */
static gboolean is_heavier_variant(const Kind *kind, const Kind *usual, const GPtrArray *kinds)
{
  uint64_t n_like = 0;
  for (guint i = 0; i < kinds->len; i++) {
    const Kind *other = kinds->pdata[i];
    n_like += likeness(&other->profile, &usual->profile, FALSE) >= SAME_PHASE ? other->count : 0;
  }
  return 2 * usual->n_loading <= usual->count &&
         (double)usual->count >= DOMINANT_SHARE * (double)n_like &&
         wpl_profile_overlap(kind->profile.by_name, usual->profile.by_name) <
             SAME_KIND * usual->profile.n_kernels &&
         kind->work / (double)kind->count > usual->work / (double)usual->count;
}

/* Whether nearly all of `a`'s kernels have a role that `b` has too, however often. */
static gboolean has_roles_of(const WplProfile *a, const WplProfile *b)
{
  uint32_t shared = 0;
  for (size_t i = 0; i < WPL_PROFILE_BUCKETS; i++)
    shared += b->by_role[i] ? a->by_role[i] : 0;
  return shared >= SAME_KIND * a->n_kernels;
}

static gboolean belongs_to(const Kind *kind, const Kind *usual)
{
  /* The kernels that a compiler tries out differ from step to step. */
  if (kind->n_loading == kind->count && 2 * usual->n_loading > usual->count)
    return TRUE;
  /* Longer sequences, or fewer layers. */
  if (has_roles_of(&kind->profile, &usual->profile) &&
      has_roles_of(&usual->profile, &kind->profile))
    return TRUE;
  /* A step that has all of the usual kernels may have as many others too. */
  return likeness(&kind->profile, &usual->profile, FALSE) >= SAME_PHASE ||
         (wpl_profile_overlap(kind->profile.by_name, usual->profile.by_name) >=
              SAME_KIND * usual->profile.n_kernels &&
          kind->profile.signs[WPL_SIGN_MODEL] <= usual->profile.signs[WPL_SIGN_MODEL]);
}

static guint group_kinds(const WplStepLog *log, Group groups[MAX_STEADY_PHASES])
{
  g_autoptr(GPtrArray) kinds = g_ptr_array_new();
  for (guint i = 0; i < log->kinds->len; i++)
    g_ptr_array_add(kinds, kind_at(log, i));
  g_ptr_array_sort(kinds, compare_counts);
  guint n_groups = 0;
  for (guint i = 0; i < kinds->len; i++) {
    Kind *kind = kinds->pdata[i];
    guint at = i > 0 && is_heavier_variant(kind, groups[0].first, kinds);
    while (at < n_groups && !belongs_to(kind, groups[at].first))
      at++;
    if (at == n_groups && n_groups < MAX_STEADY_PHASES)
      groups[n_groups++] = (Group){kind};
    kind->group = MIN(at, n_groups - 1);
    groups[kind->group].count += kind->count;
    groups[kind->group].time += kind->time;
  }
  return n_groups;
}

/* The main phase is the one that takes longest, of those with many steps. It becomes the first. */
static void assign_phases(WplStepLog *log)
{
  Group groups[MAX_STEADY_PHASES] = {0};
  guint n_groups = group_kinds(log, groups), main = 0;
  for (guint i = 1; i < n_groups; i++)
    if (4 * groups[i].count >= groups[0].count && groups[i].time > groups[main].time)
      main = i;
  for (guint i = 0; i < log->kinds->len; i++) {
    guint group = kind_at(log, i)->group;
    log->steps->phase_of_kind[i] =
        (uint8_t)(WPL_PHASE_STEADY + (group == main ? 0 : group + (group < main)));
  }
}

/* A program may try its model a few times, and only then load its data. This gives the number of
 * the early step that holds such a pause, if no later one but the last two is like it; else 0. */
static uint64_t find_set_up(const WplSteps *steps)
{
  uint64_t n_early = MIN(MAX_ONE_OFF_STEPS, steps->n_steps / EARLY_FRACTION), found = 0;
  int64_t pause = 0, later = 0;
  for (WplStep step = {0}; wpl_steps_next(steps, &step) && step.index < steps->n_steps - 1;) {
    int64_t length = wpl_span_length(step.span);
    if (step.index > n_early) {
      later = MAX(later, length);
    } else if (length / SET_UP_SLOWNESS > step.phase->median) {
      found = step.index;
      pause = length;
    }
    if (step.index >= n_early && later >= pause / 2)
      return 0;
  }
  return found;
}

/* What is slow in every step sets the median, and so is no warm-up. */
static uint64_t count_warm_up(const WplSteps *steps, gboolean is_cold)
{
  const WplPhase *main = &steps->phases[WPL_PHASE_STEADY];
  uint64_t count = 0, n_main = 0, set_up = is_cold ? find_set_up(steps) : 0;
  for (WplStep step = {0}; wpl_steps_next(steps, &step); count++) {
    const WplPhase *phase = step.phase;
    gboolean is_slow = (double)(step.span.end - step.span.start) >
                       (is_cold ? COLD_SLOWNESS : WARM_SLOWNESS) * (double)phase->median;
    gboolean is_one_off = is_cold && phase != main && phase->span.end <= main->span.start &&
                          phase->durations.count <= MAX_ONE_OFF_STEPS;
    n_main += phase == main;
    if ((!is_slow && !is_one_off && count >= set_up) || 2 * n_main > main->durations.count)
      break;
  }
  return count;
}

static WplPhase phase_without_steps(WplPhaseSort sort, int64_t start, int64_t end)
{
  return (WplPhase){sort, .durations.total = MAX(0, end - start), .span = {start, MAX(start, end)}};
}

/* Steady phases that the warm-up has emptied are dropped. */
static void name_phases(WplSteps *steps, WplSpan run, int64_t end)
{
  static const char *const names[] = {"start-up", "warm-up", "steady", "shut-down"};
  WplPhase *phases = steps->phases;
  uint8_t moved_to[WPL_MAX_PHASES] = {0};
  steps->n_phases = WPL_PHASE_STEADY;
  for (size_t i = WPL_PHASE_STEADY; i < WPL_MAX_PHASES; i++) {
    if (phases[i].durations.count == 0)
      continue;
    moved_to[i] = (uint8_t)steps->n_phases;
    phases[steps->n_phases] = phases[i];
    phases[steps->n_phases++].sort = WPL_PHASE_STEADY;
  }
  for (size_t kind = 0; kind < MAX_KINDS; kind++)
    steps->phase_of_kind[kind] = moved_to[steps->phase_of_kind[kind]];
  phases[WPL_PHASE_START_UP] = phase_without_steps(WPL_PHASE_START_UP, run.start, steps->start);
  phases[WPL_PHASE_WARM_UP].sort = WPL_PHASE_WARM_UP;
  phases[steps->n_phases++] = phase_without_steps(WPL_PHASE_SHUT_DOWN, end, run.end);
  for (size_t i = 0; i < steps->n_phases; i++) {
    gboolean is_further = phases[i].sort == WPL_PHASE_STEADY && i > WPL_PHASE_STEADY;
    g_snprintf(phases[i].name, sizeof phases[i].name, is_further ? "%s-%zu" : "%s",
               names[phases[i].sort], i - WPL_PHASE_WARM_UP);
  }
  steps->main = &phases[WPL_PHASE_STEADY];
  steps->steady = (WplSpan){steps->start + phases[WPL_PHASE_WARM_UP].durations.total, end};
}

/* Of the steps after the warm-up. */
static int64_t find_usual_tail(const WplStepLog *log)
{
  const WplSteps *steps = log->steps;
  int64_t sorted[N_TAILS] = {0};
  size_t count = MIN(N_TAILS, steps->n_steps - MIN(steps->n_steps, steps->n_warm_up + 1));
  for (size_t i = 0; i < count; i++) {
    int64_t tail = log->tails[(steps->n_steps - 2 - i) % N_TAILS];
    size_t at = i;
    for (; at > 0 && sorted[at - 1] > tail; at--)
      sorted[at] = sorted[at - 1];
    sorted[at] = tail;
  }
  return sorted[count ? (count - 1) / 2 : 0];
}

double wpl_step_whole_length(const WplSteps *steps, const WplStep *step)
{
  return (double)wpl_span_length(step->span) +
         (double)(step->index == steps->n_steps ? steps->missing_tail : 0);
}

double wpl_steps_within(const WplSteps *steps, WplSpan span)
{
  double count = 0;
  for (WplStep step = {0}; steps->main && wpl_steps_next(steps, &step);) {
    int64_t inside = MIN(span.end, step.span.end) - MAX(span.start, step.span.start);
    double whole = wpl_step_whole_length(steps, &step);
    count += whole > 0 ? (double)MAX(0, inside) / whole : inside == 0;
  }
  return count;
}

void wpl_step_log_finish(WplStepLog *log, WplSpan run, gboolean is_cold)
{
  WplSteps *steps = log->steps;
  if (steps->n_steps > 0) {
    close_step(log, log->open.end);
    assign_phases(log);
    measure_phases(steps);
    steps->n_warm_up = count_warm_up(steps, is_cold);
    if (steps->n_warm_up > 0)
      measure_phases(steps);
    name_phases(steps, run, log->open.end);
    steps->missing_tail = find_usual_tail(log);
  }
  g_array_unref(log->kinds);
  g_free(log);
}

void wpl_steps_narrow(WplSteps *steps, WplSpan span)
{
  WplStep before = {0}, last = {0};
  for (WplStep step = {0}; wpl_steps_next(steps, &step);) {
    int64_t middle = step.span.start + (step.span.end - step.span.start) / 2;
    before = middle < span.start ? step : before;
    last = middle < span.end ? step : last;
  }
  steps->missing_tail = last.index == steps->n_steps ? steps->missing_tail : 0;
  g_array_remove_range(steps->packed, 0, (guint)before.index);
  g_array_remove_range(steps->long_durations, 0, (guint)before.n_long);
  steps->n_skipped += before.index;
  steps->n_steps = last.index - MIN(last.index, before.index);
  steps->start = before.index ? before.span.end : steps->start;
  steps->steady = (WplSpan){steps->start, last.span.end};
  measure_phases(steps);
  steps->main = NULL;
  for (const WplPhase *phase = steps->phases; phase < steps->phases + steps->n_phases; phase++)
    if (phase->durations.count >= (steps->main ? steps->main->durations.count : 1))
      steps->main = phase;
  steps->n_phases = steps->main ? steps->n_phases : 0;
}

void wpl_steps_free(WplSteps *steps)
{
  g_array_unref(steps->packed);
  g_array_unref(steps->long_durations);
  g_free(steps);
}
