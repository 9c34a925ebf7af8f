#include "semantics/steps/loop-private.h"

#include "semantics/steps/markers-private.h"

#include <math.h>

#define MAX_LEVELS 24
#define N_COMPARED 7

/* Markers whose periods are this near belong to one loop. */
#define SAME_PERIOD 1.15
/* A marker that misses some turns has at most this many times their period. */
#define MAX_MISSING_PERIOD 1.75
/* Neighbouring iterations share this much of their kernels. */
#define MIN_LIKENESS 0.75
/* A loop has this many kernels in all. */
#define MIN_KERNELS 4

/* Shares of the work: the least that a loop has; the least of the largest loop's that an outer one
 * has; and the least that it has of all from its start on, as what comes before is start-up. */
#define MIN_SHARE 0.1
#define MIN_SHARE_OF_LARGEST 0.6
#define MIN_SHARE_OF_REST 0.6
#define MIN_MODEL_SHARE_OF_REST 0.3

/* Something happens "now and then" if so many iterations lie between. */
#define MIN_RARE_PERIOD 8
/* An inner loop with less of the outer one's kernel time than this is only a part of the step. */
#define MAX_CHORE_SHARE 0.5
/* Hardly a model has more layers, and no layer so many attentions or convolutions. */
#define MAX_LAYERS 128
#define MIN_LAYERS_OF_PASS 8
/* Nor has a layer without those so many products. A solver's call may. */
#define MAX_PRODUCTS_OF_LAYER 32
/* A forward pass is more than this share of the work of both passes. */
#define MIN_FORWARD_SHARE 0.2

/* A loop whose iterations differ in length has this many, which hold this share of the work. As
 * great a share of them have its second marker just once. */
#define MIN_UNEVEN_ITERATIONS 4
#define MIN_UNEVEN_SHARE 0.8

typedef struct {
  const WplRepeats *repeats;
  size_t from, to; /* a typical iteration, which starts at a marker */
  WplProfile profile;
} Level;

static double period_of(const WplRepeats *repeats)
{
  return repeats->kernels / (double)repeats->n_regular;
}

/* Compares the iteration between two places of a marker with as many items after it. */
static double likeness_to_next(WplItems items, size_t from, size_t to)
{
  size_t length = to - from, back = to + length > items.n ? to + length - items.n : 0;
  if (back > from)
    return 0;
  WplProfile a, b;
  wpl_profile_measure(&a, wpl_items_slice(items, from - back, to - back));
  wpl_profile_measure(&b, wpl_items_slice(items, to - back, to - back + length));
  return 2.0 * wpl_profile_overlap(a.by_role, b.by_role) / MAX(1, a.n_kernels + b.n_kernels);
}

/* Whether most of a few iterations, spread over the loop, are like their neighbours. The typical
 * one is the shortest of those, which has nothing that happens only now and then. */
static gboolean verify(const WplMarkerCounts *counts, Level *level)
{
  const WplRepeats *repeats = level->repeats;
  size_t stride = (repeats->end - repeats->first) / N_COMPARED;
  unsigned n_compared = 0, n_like = 0;
  for (size_t from = repeats->first, to; from < repeats->end && n_compared < N_COMPARED;
       from = to) {
    to = wpl_marker_next(repeats->marker, counts->items, from + 1);
    if (!wpl_is_near(counts->kernels[to] - counts->kernels[from], period_of(repeats),
                     WPL_LOOP_TOLERANCE))
      continue;
    n_compared++;
    if (likeness_to_next(counts->items, from, to) >= MIN_LIKENESS &&
        (n_like++ == 0 || to - from <= level->to - level->from)) {
      level->from = from;
      level->to = to;
    }
    to = wpl_marker_next(repeats->marker, counts->items, MAX(to, from + stride));
  }
  wpl_profile_measure(&level->profile, wpl_items_slice(counts->items, level->from, level->to));
  return n_like > 0 && 2 * n_like >= n_compared;
}

/* The markers with the most iterations come first among those of a loop. */
static int compare_candidates(const void *first, const void *second)
{
  const WplRepeats *a = *(WplRepeats *const *)first, *b = *(WplRepeats *const *)second;
  if (a->kernels != b->kernels)
    return a->kernels < b->kernels ? 1 : -1;
  if (a->marker.form != b->marker.form)
    return a->marker.form < b->marker.form ? -1 : 1;
  return (a->first > b->first) - (a->first < b->first);
}

static int compare_levels(const void *first, const void *second)
{
  double a = period_of(((const Level *)first)->repeats),
         b = period_of(((const Level *)second)->repeats);
  return (a < b) - (a > b);
}

/* Of Level, the outermost first. */
static GArray *find_levels(const WplMarkerCounts *counts, uint32_t min_kernels)
{
  g_autoptr(GPtrArray) candidates = g_ptr_array_new();
  for (WplRepeats *repeats = counts->slots; repeats < counts->slots + counts->n_slots; repeats++)
    if (repeats->share >= MIN_SHARE && repeats->kernels >= MIN_KERNELS &&
        period_of(repeats) >= min_kernels)
      g_ptr_array_add(candidates, repeats);
  g_ptr_array_sort(candidates, compare_candidates);

  GArray *levels = g_array_new(FALSE, FALSE, sizeof(Level));
  const WplRepeats *tried[MAX_LEVELS];
  for (guint i = 0, n_tried = 0; i < candidates->len && n_tried < MAX_LEVELS; i++) {
    const WplRepeats *repeats = candidates->pdata[i];
    gboolean is_known = FALSE;
    for (guint j = 0; j < n_tried; j++)
      is_known |= wpl_is_near(period_of(tried[j]), period_of(repeats), SAME_PERIOD) &&
                  tried[j]->first < repeats->end && repeats->first < tried[j]->end;
    if (is_known)
      continue;
    Level level = {tried[n_tried++] = repeats};
    if (verify(counts, &level))
      g_array_append_val(levels, level);
  }
  g_array_sort(levels, compare_levels);
  return levels;
}

static gboolean trains(const WplProfile *profile)
{
  return profile->signs[WPL_SIGN_OPTIMIZER] && profile->signs[WPL_SIGN_MODEL];
}

static gboolean is_whole_pass(const WplProfile *profile)
{
  return trains(profile) || profile->signs[WPL_SIGN_LAYER] >= MIN_LAYERS_OF_PASS;
}

static gboolean is_self_contained(const WplProfile *profile)
{
  const uint32_t *signs = profile->signs;
  return signs[WPL_SIGN_FROM_HOST] || signs[WPL_SIGN_TO_HOST] || signs[WPL_SIGN_AWAITED] ||
         signs[WPL_SIGN_GRAPH] || is_whole_pass(profile);
}

/* The inner loop's iterations in the outer's typical one. The last of a run may have the rest of
 * the outer iteration in its gap, but a gap that is too short is no iteration. */
static size_t count_within(const WplMarkerCounts *counts, const Level *inner, const Level *outer)
{
  WplMarker marker = inner->repeats->marker;
  size_t count = 0;
  for (size_t at = wpl_marker_next(marker, counts->items, outer->from), next; at < outer->to;
       at = next) {
    next = wpl_marker_next(marker, counts->items, at + 1);
    count += WPL_LOOP_TOLERANCE * (counts->kernels[next] - counts->kernels[at]) >=
             period_of(inner->repeats);
  }
  return count;
}

/* Whether the inner loop, with `trips` iterations in each of the outer's, has the steps. The rest
 * of the outer iteration is then something that the program does now and then. */
static gboolean inner_has_steps(const Level *outer, const Level *inner, size_t trips)
{
  const WplProfile *step = &inner->profile;
  int64_t rest[WPL_N_SIGNS];
  for (WplSign sign = 0; sign < WPL_N_SIGNS; sign++)
    rest[sign] = outer->profile.signs[sign] - (int64_t)trips * step->signs[sign];
  /* Kernels that send the host nothing are no log, but a part of the step. */
  gboolean computes = rest[WPL_SIGN_KERNEL] > 0 && rest[WPL_SIGN_TO_HOST] <= 0;
  gboolean accumulates = !step->signs[WPL_SIGN_OPTIMIZER] &&
                         (rest[WPL_SIGN_OPTIMIZER] > 0 ||
                          (computes && rest[WPL_SIGN_MODEL] <= 0 &&
                           (step->signs[WPL_SIGN_BACKWARD] ||
                            (trips < MIN_RARE_PERIOD && !step->signs[WPL_SIGN_TO_HOST]))));
  gboolean compiles = step->signs[WPL_SIGN_LOADED] ||
                      (outer->profile.signs[WPL_SIGN_LOADED] && !is_whole_pass(step) &&
                       outer->repeats->n_regular >= MIN_UNEVEN_ITERATIONS);
  if (accumulates || compiles)
    return FALSE;
  /* Chunks on several streams, whose copies come in bunches. */
  uint32_t n_uploads = outer->profile.signs[WPL_SIGN_FROM_HOST];
  if (rest[WPL_SIGN_KERNEL] == 0 && n_uploads > 0 && n_uploads % trips == 0)
    return TRUE;
  if (trips > MAX_LAYERS && trips > outer->repeats->n_regular)
    return TRUE;
  /* A solver that reads its residual now and then, and does little else. */
  if (!is_self_contained(step))
    return !step->signs[WPL_SIGN_MODEL] && trips >= MIN_RARE_PERIOD && rest[WPL_SIGN_TO_HOST] > 0 &&
           rest[WPL_SIGN_KERNEL] <= 2 * (int64_t)step->n_kernels;
  /* More of a model is an evaluation, unless it is the head of the model whose layers these are. */
  return rest[WPL_SIGN_MODEL] <= 0 ||
         (is_whole_pass(step) && (trips >= MIN_RARE_PERIOD || trips >= outer->repeats->n_regular));
}

static double kernel_time(const WplMarkerCounts *counts, const Level *level)
{
  double time = 0;
  for (size_t i = level->from; i < level->to; i++)
    time += counts->items.at[i].n_kernels ? counts->items.at[i].duration : 0;
  return time;
}

/* A loop over parameters or samples may have most of a step's launches, but little of its work. */
static gboolean is_chore(const WplMarkerCounts *counts, const Level *outer, const Level *inner,
                         size_t trips)
{
  return !inner->profile.signs[WPL_SIGN_MODEL] &&
         (double)trips * kernel_time(counts, inner) < MAX_CHORE_SHARE * kernel_time(counts, outer);
}

static gboolean has_enough_work(const WplMarkerCounts *counts, const Level *level)
{
  gboolean is_model = level->profile.signs[WPL_SIGN_MODEL] && is_self_contained(&level->profile);
  return level->repeats->share >= (is_model ? MIN_MODEL_SHARE_OF_REST : MIN_SHARE_OF_REST) *
                                      (1 - counts->work[level->repeats->first]);
}

/* Where streams or threads interleave, some markers miss a turn now and then, and so seem to be of
 * a slightly longer loop. */
static gboolean is_steadier(const WplRepeats *inner, const WplRepeats *outer)
{
  return period_of(outer) < MAX_MISSING_PERIOD * period_of(inner) &&
         inner->n_regular > outer->count && inner->share > outer->share &&
         inner->n_regular >= MIN_UNEVEN_SHARE * inner->count;
}

/* The outermost loop that holds much of the work; then inwards, for as long as the rules say. */
static const Level *choose_level(const WplMarkerCounts *counts, const GArray *levels)
{
  const Level *all = (const Level *)(void *)levels->data, *chosen = NULL;
  float largest = 0;
  for (guint i = 0; i < levels->len; i++)
    if (has_enough_work(counts, &all[i]))
      largest = MAX(largest, all[i].repeats->share);
  for (guint i = 0; i < levels->len; i++) {
    const Level *level = &all[i];
    if (!chosen) {
      if (has_enough_work(counts, level) && level->repeats->share >= MIN_SHARE_OF_LARGEST * largest)
        chosen = level;
      continue;
    }
    if (is_steadier(level->repeats, chosen->repeats)) {
      chosen = level;
      continue;
    }
    size_t trips = count_within(counts, level, chosen);
    if (trips < 2 || 2 * trips * level->profile.n_kernels < chosen->profile.n_kernels)
      continue;
    if (is_chore(counts, chosen, level, trips) || !inner_has_steps(chosen, level, trips))
      break;
    chosen = level;
  }
  return chosen;
}

/* How many items from `at` on, or before it, go on as the typical iteration does. */
static size_t count_matching(const WplMarkerCounts *counts, const Level *level, size_t at,
                             gboolean forward)
{
  const WplItem *items = counts->items.at;
  size_t limit = MIN(level->to - level->from, forward ? counts->items.n - at : at), count = 0;
  while (count < limit &&
         (forward ? items[at + count].symbol == items[level->from + count].symbol
                  : items[at - count - 1].symbol == items[level->to - count - 1].symbol))
    count++;
  return count;
}

/* The items from a marker to the end of its step. The places where the loop is entered and left
 * tell it, unless the capture cut them off; so do the things that steps begin and end with. */
static size_t find_tail(const WplMarkerCounts *counts, const Level *level)
{
  size_t length = level->to - level->from, best = length;
  size_t left_at = count_matching(counts, level, level->repeats->end, TRUE),
         entered_at = length - count_matching(counts, level, level->repeats->first, FALSE);
  int most = -1;
  for (size_t tail = 1; tail <= length; tail++) {
    const WplItem *last = &counts->items.at[level->from + tail - 1], *next = last + 1;
    int votes =
        5 * (tail == left_at) + 4 * (tail == entered_at) +
        2 * wpl_item_has(last, WPL_SIGN_AWAITED) +
        2 * (wpl_item_has(next, WPL_SIGN_FROM_HOST) > wpl_item_has(last, WPL_SIGN_FROM_HOST)) +
        6 * (wpl_item_has(last, WPL_SIGN_OPTIMIZER) > wpl_item_has(next, WPL_SIGN_OPTIMIZER));
    if (votes >= most) {
      most = votes;
      best = tail;
    }
  }
  return best;
}

/* Of the markers that are as good as the level's, the first in a step places its start best. */
static void choose_marker(WplMarkerCounts *counts, const Level *level, WplLoop *loop)
{
  size_t length = level->to - level->from;
  *loop = (WplLoop){level->repeats->marker, .tail = find_tail(counts, level)};
  loop->head = length - loop->tail;
  for (size_t head = 0; head < MIN(loop->head, loop->tail - 1); head++) {
    WplMarker marker = {WPL_MARKER_ITEM, counts->items.at[level->from + loop->tail + head].symbol};
    const WplRepeats *repeats = wpl_marker_repeats(counts, marker);
    if (repeats && repeats->n_regular >= level->repeats->n_regular &&
        repeats->count <= level->repeats->count) {
      *loop = (WplLoop){marker, head, length - head};
      return;
    }
  }
}

/* A model has more than its layers: a head after them, or the forward pass before the backward. */
static gboolean is_one_pass(const WplMarkerCounts *counts, const Level *level, const WplLoop *loop)
{
  const WplRepeats *repeats = level->repeats;
  if (loop->is_self_contained || !level->profile.signs[WPL_SIGN_MODEL] ||
      level->profile.n_kernels == 1 || repeats->n_regular > MAX_LAYERS)
    return FALSE;
  if (!level->profile.signs[WPL_SIGN_LAYER] &&
      level->profile.signs[WPL_SIGN_MODEL] > MAX_PRODUCTS_OF_LAYER)
    return FALSE;
  size_t n_items = counts->items.n;
  size_t end = repeats->end + count_matching(counts, level, repeats->end, TRUE);
  WplProfile before;
  wpl_profile_measure(&before, wpl_items_slice(counts->items, 0, repeats->first));
  return counts->kernels[n_items] > counts->kernels[end] ||
         (counts->work[repeats->first] > MIN_FORWARD_SHARE &&
          before.signs[WPL_SIGN_MODEL] > 2 * level->profile.signs[WPL_SIGN_MODEL]);
}

/* Whether `second` comes once between most places of `first`. `shortest` gets the least of those.
 */
static gboolean take_turns(WplItems items, const WplRepeats *first, const WplRepeats *second,
                           WplItems *shortest)
{
  uint32_t n_turns = 0;
  for (size_t from = first->earliest, to; from < first->last; from = to) {
    to = wpl_marker_next(first->marker, items, from + 1);
    WplItems between = wpl_items_slice(items, from, to);
    size_t at = wpl_marker_next(second->marker, between, 0);
    if (at < between.n && wpl_marker_next(second->marker, between, at + 1) == between.n &&
        (n_turns++ == 0 || between.n < shortest->n))
      *shortest = between;
  }
  return n_turns >= MIN_UNEVEN_SHARE * (first->count - 1);
}

static int compare_counts(const void *first, const void *second)
{
  const WplRepeats *a = *(WplRepeats *const *)first, *b = *(WplRepeats *const *)second;
  return a->count != b->count ? (a->count > b->count) - (a->count < b->count)
                              : (a->earliest > b->earliest) - (a->earliest < b->earliest);
}

/* Where each step tunes kernels, or iterates for as long as it needs to, no marker comes at even
 * distances. Two kernels that take turns throughout the run still show the loop. */
static gboolean find_uneven_loop(const WplMarkerCounts *counts, gboolean even_too, WplLoop *loop)
{
  g_autoptr(GPtrArray) markers = g_ptr_array_new();
  for (WplRepeats *each = counts->slots; each < counts->slots + counts->n_slots; each++) {
    if (each->marker.form != WPL_MARKER_ITEM || each->count < MIN_UNEVEN_ITERATIONS ||
        !counts->items.at[each->last].n_kernels ||
        (!even_too && each->n_regular >= MIN_UNEVEN_SHARE * each->count))
      continue;
    double between = counts->work[each->last] - counts->work[each->earliest];
    if (between * each->count >= MIN_UNEVEN_SHARE * (each->count - 1))
      g_ptr_array_add(markers, each);
  }
  g_ptr_array_sort(markers, compare_counts);
  for (guint i = 1; i < MIN(markers->len, MAX_LEVELS); i++) {
    const WplRepeats *a = markers->pdata[i - 1], *b = markers->pdata[i];
    const WplRepeats *first = a->earliest < b->earliest ? a : b;
    WplItems shortest = {0};
    if (b->count > a->count + 1 || !take_turns(counts->items, first, first == a ? b : a, &shortest))
      continue;
    *loop = (WplLoop){first->marker, .tail = counts->items.n};
    wpl_profile_measure(&loop->profile, shortest);
    loop->is_self_contained = is_self_contained(&loop->profile);
    return loop->is_self_contained;
  }
  return FALSE;
}

WplLoopResult wpl_loop_find(WplItems items, uint32_t min_kernels, WplLoop *loop)
{
  g_auto(WplMarkerCounts) counts = wpl_marker_counts_new(items);
  g_autoptr(GArray) levels = find_levels(&counts, min_kernels);
  const Level *level = choose_level(&counts, levels);
  gboolean is_missing = !level || level->profile.signs[WPL_SIGN_LOADED];
  gboolean is_doubtful = is_missing || !is_self_contained(&level->profile) ||
                         (level->repeats->share < MIN_UNEVEN_SHARE &&
                          level->repeats->n_regular < MIN_UNEVEN_SHARE * level->repeats->count);
  if (is_doubtful && find_uneven_loop(&counts, is_missing, loop) &&
      loop->profile.n_kernels >= min_kernels)
    return WPL_LOOP_STEPS;
  if (!level)
    return WPL_LOOP_NONE;
  choose_marker(&counts, level, loop);
  loop->profile = level->profile;
  loop->is_self_contained = is_self_contained(&level->profile);
  return is_one_pass(&counts, level, loop) ? WPL_LOOP_LAYERS : WPL_LOOP_STEPS;
}
