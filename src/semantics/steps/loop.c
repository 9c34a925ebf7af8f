#include "semantics/steps/loop-private.h"

#include <math.h>

#define MAX_MARKER_SLOTS 16384
#define MAX_LEVELS 24
#define N_COMPARED 7

/* Markers whose periods are this near belong to one loop. */
#define SAME_PERIOD 1.15
/* A marker that misses some turns has at most this many times their period. */
#define MAX_MISSING_PERIOD 1.75
/* Neighbouring iterations share this much of their kernels. */
#define MIN_LIKENESS 0.75
/* A loop has this many kernels in all; and if it has two iterations, this many in each. */
#define MIN_KERNELS 4
#define MIN_KERNELS_OF_TWO 8

/* Shares of the work: the least that a loop has; the least of the largest loop's that an outer one
 * has; and the least that it has of all from its start on, as what comes before is start-up. */
#define MIN_SHARE 0.1
#define MIN_SHARE_OF_LARGEST 0.6
#define MIN_SHARE_OF_REST 0.6
#define MIN_MODEL_SHARE_OF_REST 0.3

/* Compilers try out the kernels that they have just loaded, so those count for little. Any
 * program loads its first. */
#define TUNING_ITEMS 64
#define TUNING_WEIGHT 0.02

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
  WplMarker marker;
  uint32_t count, earliest;
  uint32_t last, last_gap; /* its latest place, and the kernels between that and the one before */
  float last_share;        /* the work between those two */
  gboolean in_run;         /* that gap was like the one before it */
  /* Of the iterations that are like a neighbour in length: */
  uint32_t n_regular;
  uint32_t first, end; /* the marker's place in the first, and in the last */
  float kernels, share;
} Repeats;

typedef struct {
  WplItems items;
  /* Before each item: the kernels; and the work, by count and time alike, as a share of all. */
  uint32_t *kernels;
  float *work;
  Repeats *slots;
  size_t n_slots, n_used;
} Survey;

typedef struct {
  const Repeats *repeats;
  size_t from, to; /* a typical iteration, which starts at a marker */
  WplProfile profile;
} Level;

static gboolean is_near(double a, double b, double factor)
{
  return a <= factor * b && b <= factor * a;
}

static double period_of(const Repeats *repeats)
{
  return repeats->kernels / (double)repeats->n_regular;
}

/* `tuned_until` is carried from one item to the next. */
static inline double weight_at(WplItems items, size_t at, size_t *tuned_until)
{
  const WplItem *item = &items.at[at];
  *tuned_until = at > 0 && wpl_item_has(item, WPL_SIGN_LOADED) ? at + TUNING_ITEMS : *tuned_until;
  return !item->n_kernels ? 0 : at < *tuned_until ? TUNING_WEIGHT : 1;
}

static void weigh(Survey *survey)
{
  WplItems items = survey->items;
  double count = 0, time = 0;
  for (size_t i = 0, tuned_until = 0; i < items.n; i++) {
    double weight = weight_at(items, i, &tuned_until);
    count += weight * items.at[i].n_kernels;
    time += weight * (items.at[i].duration + 1);
  }
  double by_count = 0.5 / MAX(count, 1e-9), by_time = 0.5 / MAX(time, 1e-9);
  uint32_t n_kernels = survey->kernels[0] = 0;
  count = time = survey->work[0] = 0;
  for (size_t i = 0, tuned_until = 0; i < items.n; i++) {
    double weight = weight_at(items, i, &tuned_until);
    count += weight * items.at[i].n_kernels;
    time += weight * (items.at[i].duration + 1);
    survey->kernels[i + 1] = n_kernels += items.at[i].n_kernels;
    survey->work[i + 1] = (float)(count * by_count + time * by_time);
  }
}

/* NULL if the table is full. It holds many times the markers of any real loop. */
static Repeats *find_repeats(Survey *survey, WplMarker marker)
{
  for (size_t at = marker.key * UINT64_C(0x9e3779b97f4a7c15) >> 40;; at++) {
    Repeats *slot = &survey->slots[at & (survey->n_slots - 1)];
    if (slot->marker.key == marker.key && slot->marker.form == marker.form)
      return slot;
    if (slot->marker.key)
      continue;
    if (survey->n_used >= survey->n_slots / 2)
      return NULL;
    survey->n_used++;
    slot->marker = marker;
    return slot;
  }
}

/* The first gap of a run is known to be regular only at the second. A loop has one iteration more
 * than it has gaps. */
static void begin_run(Repeats *repeats)
{
  uint32_t n_iterations = repeats->n_regular == 0 ? 2 : 1;
  repeats->n_regular += n_iterations;
  repeats->kernels += (float)(n_iterations * repeats->last_gap);
  repeats->share += (float)n_iterations * repeats->last_share;
}

static void count_place(const Survey *survey, Repeats *repeats, uint32_t at)
{
  uint32_t gap = survey->kernels[at] - survey->kernels[repeats->last];
  float share = survey->work[at] - survey->work[repeats->last];
  if (repeats->count++ > 0) {
    gboolean is_regular = gap > 0 && is_near(gap, repeats->last_gap, WPL_LOOP_TOLERANCE);
    if (is_regular && !repeats->in_run)
      begin_run(repeats);
    if (is_regular) {
      repeats->n_regular++;
      repeats->kernels += (float)gap;
      repeats->share += share;
      repeats->end = at;
    } else if (repeats->n_regular == 0) {
      repeats->first = repeats->last;
    }
    repeats->in_run = is_regular;
    repeats->last_gap = gap;
    repeats->last_share = share;
  } else {
    repeats->earliest = at;
  }
  repeats->last = at;
}

static void count_markers(Survey *survey)
{
  for (WplMarkerForm form = 0; form < WPL_N_MARKER_FORMS; form++) {
    for (uint32_t at = 0; at < survey->items.n; at++) {
      WplMarker marker = {form, wpl_marker_key(form, survey->items, at)};
      Repeats *repeats = marker.key ? find_repeats(survey, marker) : NULL;
      if (repeats)
        count_place(survey, repeats, at);
    }
  }
  for (Repeats *repeats = survey->slots; repeats < survey->slots + survey->n_slots; repeats++) {
    if (repeats->count == 2 && repeats->last_gap >= MIN_KERNELS_OF_TWO &&
        repeats->marker.form == WPL_MARKER_ITEM) {
      begin_run(repeats);
      repeats->end = repeats->last;
    }
  }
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
static gboolean verify(const Survey *survey, Level *level)
{
  const Repeats *repeats = level->repeats;
  size_t stride = (repeats->end - repeats->first) / N_COMPARED;
  unsigned n_compared = 0, n_like = 0;
  for (size_t from = repeats->first, to; from < repeats->end && n_compared < N_COMPARED;
       from = to) {
    to = wpl_marker_next(repeats->marker, survey->items, from + 1);
    if (!is_near(survey->kernels[to] - survey->kernels[from], period_of(repeats),
                 WPL_LOOP_TOLERANCE))
      continue;
    n_compared++;
    if (likeness_to_next(survey->items, from, to) >= MIN_LIKENESS &&
        (n_like++ == 0 || to - from <= level->to - level->from)) {
      level->from = from;
      level->to = to;
    }
    to = wpl_marker_next(repeats->marker, survey->items, MAX(to, from + stride));
  }
  wpl_profile_measure(&level->profile, wpl_items_slice(survey->items, level->from, level->to));
  return n_like > 0 && 2 * n_like >= n_compared;
}

/* The markers with the most iterations come first among those of a loop. */
static int compare_candidates(const void *first, const void *second)
{
  const Repeats *a = *(Repeats *const *)first, *b = *(Repeats *const *)second;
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
static GArray *find_levels(const Survey *survey, uint32_t min_kernels)
{
  g_autoptr(GPtrArray) candidates = g_ptr_array_new();
  for (Repeats *repeats = survey->slots; repeats < survey->slots + survey->n_slots; repeats++)
    if (repeats->share >= MIN_SHARE && repeats->kernels >= MIN_KERNELS &&
        period_of(repeats) >= min_kernels)
      g_ptr_array_add(candidates, repeats);
  g_ptr_array_sort(candidates, compare_candidates);

  GArray *levels = g_array_new(FALSE, FALSE, sizeof(Level));
  const Repeats *tried[MAX_LEVELS];
  for (guint i = 0, n_tried = 0; i < candidates->len && n_tried < MAX_LEVELS; i++) {
    const Repeats *repeats = candidates->pdata[i];
    gboolean is_known = FALSE;
    for (guint j = 0; j < n_tried; j++)
      is_known |= is_near(period_of(tried[j]), period_of(repeats), SAME_PERIOD) &&
                  tried[j]->first < repeats->end && repeats->first < tried[j]->end;
    if (is_known)
      continue;
    Level level = {tried[n_tried++] = repeats};
    if (verify(survey, &level))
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
static size_t count_within(const Survey *survey, const Level *inner, const Level *outer)
{
  WplMarker marker = inner->repeats->marker;
  size_t count = 0;
  for (size_t at = wpl_marker_next(marker, survey->items, outer->from), next; at < outer->to;
       at = next) {
    next = wpl_marker_next(marker, survey->items, at + 1);
    count += WPL_LOOP_TOLERANCE * (survey->kernels[next] - survey->kernels[at]) >=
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

static double kernel_time(const Survey *survey, const Level *level)
{
  double time = 0;
  for (size_t i = level->from; i < level->to; i++)
    time += survey->items.at[i].n_kernels ? survey->items.at[i].duration : 0;
  return time;
}

/* A loop over parameters or samples may have most of a step's launches, but little of its work. */
static gboolean is_chore(const Survey *survey, const Level *outer, const Level *inner, size_t trips)
{
  return !inner->profile.signs[WPL_SIGN_MODEL] &&
         (double)trips * kernel_time(survey, inner) < MAX_CHORE_SHARE * kernel_time(survey, outer);
}

static gboolean has_enough_work(const Survey *survey, const Level *level)
{
  gboolean is_model = level->profile.signs[WPL_SIGN_MODEL] && is_self_contained(&level->profile);
  return level->repeats->share >= (is_model ? MIN_MODEL_SHARE_OF_REST : MIN_SHARE_OF_REST) *
                                      (1 - survey->work[level->repeats->first]);
}

/* Where streams or threads interleave, some markers miss a turn now and then, and so seem to be of
 * a slightly longer loop. */
static gboolean is_steadier(const Repeats *inner, const Repeats *outer)
{
  return period_of(outer) < MAX_MISSING_PERIOD * period_of(inner) &&
         inner->n_regular > outer->count && inner->share > outer->share &&
         inner->n_regular >= MIN_UNEVEN_SHARE * inner->count;
}

/* The outermost loop that holds much of the work; then inwards, for as long as the rules say. */
static const Level *choose_level(const Survey *survey, const GArray *levels)
{
  const Level *all = (const Level *)(void *)levels->data, *chosen = NULL;
  float largest = 0;
  for (guint i = 0; i < levels->len; i++)
    if (has_enough_work(survey, &all[i]))
      largest = MAX(largest, all[i].repeats->share);
  for (guint i = 0; i < levels->len; i++) {
    const Level *level = &all[i];
    if (!chosen) {
      if (has_enough_work(survey, level) && level->repeats->share >= MIN_SHARE_OF_LARGEST * largest)
        chosen = level;
      continue;
    }
    if (is_steadier(level->repeats, chosen->repeats)) {
      chosen = level;
      continue;
    }
    size_t trips = count_within(survey, level, chosen);
    if (trips < 2 || 2 * trips * level->profile.n_kernels < chosen->profile.n_kernels)
      continue;
    if (is_chore(survey, chosen, level, trips) || !inner_has_steps(chosen, level, trips))
      break;
    chosen = level;
  }
  return chosen;
}

/* How many items from `at` on, or before it, go on as the typical iteration does. */
static size_t count_matching(const Survey *survey, const Level *level, size_t at, gboolean forward)
{
  const WplItem *items = survey->items.at;
  size_t limit = MIN(level->to - level->from, forward ? survey->items.n - at : at), count = 0;
  while (count < limit &&
         (forward ? items[at + count].symbol == items[level->from + count].symbol
                  : items[at - count - 1].symbol == items[level->to - count - 1].symbol))
    count++;
  return count;
}

/* The items from a marker to the end of its step. The places where the loop is entered and left
 * tell it, unless the capture cut them off; so do the things that steps begin and end with. */
static size_t find_tail(const Survey *survey, const Level *level)
{
  size_t length = level->to - level->from, best = length;
  size_t left_at = count_matching(survey, level, level->repeats->end, TRUE),
         entered_at = length - count_matching(survey, level, level->repeats->first, FALSE);
  int most = -1;
  for (size_t tail = 1; tail <= length; tail++) {
    const WplItem *last = &survey->items.at[level->from + tail - 1], *next = last + 1;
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
static void choose_marker(Survey *survey, const Level *level, WplLoop *loop)
{
  size_t length = level->to - level->from;
  *loop = (WplLoop){level->repeats->marker, .tail = find_tail(survey, level)};
  loop->head = length - loop->tail;
  for (size_t head = 0; head < MIN(loop->head, loop->tail - 1); head++) {
    WplMarker marker = {WPL_MARKER_ITEM, survey->items.at[level->from + loop->tail + head].symbol};
    const Repeats *repeats = find_repeats(survey, marker);
    if (repeats && repeats->n_regular >= level->repeats->n_regular &&
        repeats->count <= level->repeats->count) {
      *loop = (WplLoop){marker, head, length - head};
      return;
    }
  }
}

/* A model has more than its layers: a head after them, or the forward pass before the backward. */
static gboolean is_one_pass(const Survey *survey, const Level *level, const WplLoop *loop)
{
  const Repeats *repeats = level->repeats;
  if (loop->is_self_contained || !level->profile.signs[WPL_SIGN_MODEL] ||
      level->profile.n_kernels == 1 || repeats->n_regular > MAX_LAYERS)
    return FALSE;
  if (!level->profile.signs[WPL_SIGN_LAYER] &&
      level->profile.signs[WPL_SIGN_MODEL] > MAX_PRODUCTS_OF_LAYER)
    return FALSE;
  size_t n_items = survey->items.n;
  size_t end = repeats->end + count_matching(survey, level, repeats->end, TRUE);
  WplProfile before;
  wpl_profile_measure(&before, wpl_items_slice(survey->items, 0, repeats->first));
  return survey->kernels[n_items] > survey->kernels[end] ||
         (survey->work[repeats->first] > MIN_FORWARD_SHARE &&
          before.signs[WPL_SIGN_MODEL] > 2 * level->profile.signs[WPL_SIGN_MODEL]);
}

/* Whether `second` comes once between most places of `first`. `shortest` gets the least of those.
 */
static gboolean take_turns(WplItems items, const Repeats *first, const Repeats *second,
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
  const Repeats *a = *(Repeats *const *)first, *b = *(Repeats *const *)second;
  return a->count != b->count ? (a->count > b->count) - (a->count < b->count)
                              : (a->earliest > b->earliest) - (a->earliest < b->earliest);
}

/* Where each step tunes kernels, or iterates for as long as it needs to, no marker comes at even
 * distances. Two kernels that take turns throughout the run still show the loop. */
static gboolean find_uneven_loop(const Survey *survey, gboolean even_too, WplLoop *loop)
{
  g_autoptr(GPtrArray) markers = g_ptr_array_new();
  for (Repeats *each = survey->slots; each < survey->slots + survey->n_slots; each++) {
    if (each->marker.form != WPL_MARKER_ITEM || each->count < MIN_UNEVEN_ITERATIONS ||
        !survey->items.at[each->last].n_kernels ||
        (!even_too && each->n_regular >= MIN_UNEVEN_SHARE * each->count))
      continue;
    double between = survey->work[each->last] - survey->work[each->earliest];
    if (between * each->count >= MIN_UNEVEN_SHARE * (each->count - 1))
      g_ptr_array_add(markers, each);
  }
  g_ptr_array_sort(markers, compare_counts);
  for (guint i = 1; i < MIN(markers->len, MAX_LEVELS); i++) {
    const Repeats *a = markers->pdata[i - 1], *b = markers->pdata[i];
    const Repeats *first = a->earliest < b->earliest ? a : b;
    WplItems shortest = {0};
    if (b->count > a->count + 1 || !take_turns(survey->items, first, first == a ? b : a, &shortest))
      continue;
    *loop = (WplLoop){first->marker, .tail = survey->items.n};
    wpl_profile_measure(&loop->profile, shortest);
    loop->is_self_contained = is_self_contained(&loop->profile);
    return loop->is_self_contained;
  }
  return FALSE;
}

WplLoopResult wpl_loop_find(WplItems items, uint32_t min_kernels, WplLoop *loop)
{
  size_t n_slots = MIN(MAX_MARKER_SLOTS, (size_t)8 << g_bit_storage(items.n));
  g_autofree uint32_t *kernels = g_new(uint32_t, items.n + 1);
  g_autofree float *work = g_new(float, items.n + 1);
  g_autofree Repeats *slots = g_new0(Repeats, n_slots);
  Survey survey = {items, kernels, work, slots, n_slots};
  weigh(&survey);
  count_markers(&survey);
  g_autoptr(GArray) levels = find_levels(&survey, min_kernels);
  const Level *level = choose_level(&survey, levels);
  gboolean is_missing = !level || level->profile.signs[WPL_SIGN_LOADED];
  gboolean is_doubtful = is_missing || !is_self_contained(&level->profile) ||
                         (level->repeats->share < MIN_UNEVEN_SHARE &&
                          level->repeats->n_regular < MIN_UNEVEN_SHARE * level->repeats->count);
  if (is_doubtful && find_uneven_loop(&survey, is_missing, loop) &&
      loop->profile.n_kernels >= min_kernels)
    return WPL_LOOP_STEPS;
  if (!level)
    return WPL_LOOP_NONE;
  choose_marker(&survey, level, loop);
  loop->profile = level->profile;
  loop->is_self_contained = is_self_contained(&level->profile);
  return is_one_pass(&survey, level, loop) ? WPL_LOOP_LAYERS : WPL_LOOP_STEPS;
}
