/* A thread that has long been busy with something else finds its launching code and data gone from
 * the processor's caches, and launches up to several times slower until they are back. A fix that
 * removes the interruption removes that too. */
#include "diagnosis/replay/replay-private.h"

/* A shorter interruption leaves the caches as they are, and a longer one does no more harm. */
#define MIN_INTERRUPTION_NS 500000
#define MAX_INTERRUPTION_NS 30000000

/* Cold caches explain no more of a call and the host time before it than this. */
#define MIN_WARM_SHARE 0.25
#define MAX_COLD_NS 750000

/* A launch call takes at most this long when warm. One that takes twice as long as the warm ones
 * whenever it comes is never warm, and shows how cold its thread is. */
#define WARM_LAUNCH_NS 6000
#define NEVER_WARM_RATIO 2

typedef struct {
  uint64_t site;
  int64_t ns;
  uint32_t call;
} Visit;

static int compare_visits(const void *first, const void *second)
{
  const Visit *a = first, *b = second;
  if (a->site != b->site)
    return a->site < b->site ? -1 : 1;
  return a->ns != b->ns ? (a->ns < b->ns ? -1 : 1) : (a->call > b->call) - (a->call < b->call);
}

static uint64_t deed_of(const WplReplay *replay, uint32_t id)
{
  if (id == WPL_NO_NODE)
    return 0;
  const WplNode *node = wpl_node(replay, id);
  return wpl_node_event(replay, node->work == WPL_NO_NODE ? id : node->work)->label;
}

static int64_t find_warm_launch(const WplReplay *replay)
{
  WplMedian durations = {0};
  for (uint32_t id = replay->n_work; id < replay->n_work + replay->n_calls; id++)
    if (wpl_node_meaning(replay, id).behaviour == WPL_DOES_LAUNCH)
      wpl_median_add(&durations, replay->unprofiled[id].own);
  int64_t median = wpl_median_or(&durations, WARM_LAUNCH_NS);
  return CLAMP(median, WPL_QUEUING_CALL_NS, WARM_LAUNCH_NS);
}

static gboolean shows_cold(const WplReplay *replay, uint32_t call, int64_t own)
{
  return wpl_node(replay, call)->work != WPL_NO_NODE &&
         own > NEVER_WARM_RATIO * replay->warm_launch && own < WPL_MAX_DELAY_NS;
}

/* The median visit is taken to be warm. A quicker one may only have been lucky. */
static void warm_site(WplReplay *replay, const Visit *visits, size_t n_visits)
{
  const Visit *warm = &visits[(n_visits - 1) / 2];
  int64_t quickest = INT64_MAX;
  for (size_t i = 0; i <= (n_visits - 1) / 2; i++)
    quickest = MIN(quickest, replay->unprofiled[visits[i].call].own);
  double ns = (double)warm->ns;
  if (shows_cold(replay, warm->call, quickest))
    ns *= (double)replay->warm_launch / (double)quickest;
  for (const Visit *visit = visits; visit < visits + n_visits; visit++) {
    double was = (double)visit->ns, least = MAX(MIN_WARM_SHARE * was, was - MAX_COLD_NS);
    replay->warm_shares[visit->call - replay->n_work] =
        was > 0 ? (float)(CLAMP(ns, least, was) / was) : 1;
  }
}

/* Calls do the same if they launch the same work after the same work. */
void wpl_replay_find_warmth(WplReplay *replay)
{
  g_autoptr(GArray) array = g_array_sized_new(FALSE, FALSE, sizeof(Visit), replay->n_calls);
  for (uint32_t id = replay->n_work; id < replay->n_work + replay->n_calls; id++) {
    Visit visit = {deed_of(replay, id) << 32 | deed_of(replay, replay->previous[id]),
                   replay->unprofiled[id].before + replay->unprofiled[id].own, id};
    g_array_append_val(array, visit);
  }
  g_array_sort(array, compare_visits);
  const Visit *visits = (const Visit *)(void *)array->data;
  replay->warm_launch = find_warm_launch(replay);
  replay->warm_shares = g_new(float, replay->n_calls + 1);
  for (size_t first = 0, end = 0; first < array->len; first = end) {
    while (end < array->len && visits[end].site == visits[first].site)
      end++;
    warm_site(replay, visits + first, end - first);
  }
}

static int64_t removed_from(const WplEdits *edits, uint32_t id)
{
  const WplTimes *was = &edits->replay->unprofiled[id], *is = &edits->times[id];
  return was->before + was->own - is->before - is->own;
}

/* The host's speed counts only once a fix has emptied the queue, and then this wait is gone too. */
static int64_t wait_for_room(const WplReplay *replay, uint32_t call)
{
  const WplEvent *event = wpl_node_event(replay, call);
  return wpl_node(replay, call)->waits == WPL_WAITS_QUEUE
             ? event->end - event->start - wpl_recorded(replay, call)->own
             : 0;
}

/* The call that ends an interruption has no like, so only its own length shows how cold it was. */
static double share_after_interruption(const WplReplay *replay, uint32_t id, int64_t kept)
{
  int64_t own = replay->unprofiled[id].own;
  if (!shows_cold(replay, id, own) || kept <= 0)
    return 1;
  double least = MAX(MIN_WARM_SHARE, 1 - MAX_COLD_NS / (double)kept);
  return MAX(least, (double)replay->warm_launch / (double)own);
}

/* The caches take about as long to fill as the thread was away. Threads that launch in turn are
 * away together. */
void wpl_edit_warmth(WplEdits *edits)
{
  const WplReplay *replay = edits->replay;
  uint32_t end = replay->n_work + replay->n_calls;
  int64_t away = 0;
  for (uint32_t id = replay->n_work; replay->warm_shares && id < replay->ranks[0].calls.end; id++) {
    int64_t removed = removed_from(edits, id);
    for (uint32_t wait = replay->previous[id]; wait != WPL_NO_NODE && wait >= end;
         wait = replay->previous[wait])
      removed += removed_from(edits, wait);
    away = MIN(away + removed + wait_for_room(replay, id), MAX_INTERRUPTION_NS);
    WplTimes *times = &edits->times[id];
    int64_t kept = times->before + times->own;
    if (away >= MIN_INTERRUPTION_NS) {
      double share = removed >= MIN_INTERRUPTION_NS ? share_after_interruption(replay, id, kept)
                                                    : replay->warm_shares[id - replay->n_work];
      times->before = (int64_t)((double)times->before * share);
      times->own = (int64_t)((double)times->own * share);
    }
    away = MAX(0, away - kept);
  }
}
