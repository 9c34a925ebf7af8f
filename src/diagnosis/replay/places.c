#include "diagnosis/replay/places.h"

#include "diagnosis/replay/replay-private.h"

/* Each followed thread holds a block of each of its lanes. */
#define MAX_FOLLOWED_THREADS 32
#define MAX_CALLS_BEFORE_LAUNCH 16

/* A pool's samples speak for all of its time if they stand for one part in this many. */
#define SAMPLED_FRACTION 3
/* A longer read or write without a stack of its own is a wait, of which samples say nothing. */
#define MAX_POOLED_CALL_NS 1000000

/* The host time before all launches that have one stack. */
typedef struct {
  GArray *lines;         /* of WplLineShare, each line once */
  int64_t time, sampled; /* in which the thread ran; and that its samples stand for */
} Pool;

struct WplPlaces {
  WplLexicon *lexicon;
  WplCodeLines *lines;
  WplOrigins *origins;
  WplShareFinder *finder; /* made at the first need, as is the next */
  WplErrands *errands;
  GHashTable *activities; /* by thread */
  GPtrArray *pools;
  Pool **pool_of; /* by node */
  GArray *filled; /* of WplLineShare */
};

static void free_pool(void *pool)
{
  g_array_unref(((Pool *)pool)->lines);
  g_free(pool);
}

WplPlaces *wpl_places_new(WplLexicon *lexicon)
{
  WplPlaces *places = g_new0(WplPlaces, 1);
  places->lexicon = lexicon;
  places->lines = wpl_code_lines_new(lexicon->report);
  places->origins = wpl_origins_new(lexicon->report, places->lines, WPL_SPAN_ALL);
  places->activities = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)wpl_activity_free);
  places->pools = g_ptr_array_new_with_free_func(free_pool);
  places->filled = g_array_new(FALSE, FALSE, sizeof(WplLineShare));
  return places;
}

void wpl_places_free(WplPlaces *places)
{
  g_hash_table_unref(places->activities);
  g_ptr_array_unref(places->pools);
  g_free(places->pool_of);
  g_array_unref(places->filled);
  g_clear_pointer(&places->finder, wpl_share_finder_free);
  g_clear_pointer(&places->errands, wpl_errands_free);
  wpl_origins_free(places->origins);
  wpl_code_lines_free(places->lines);
  g_free(places);
}

WplCodeLines *wpl_places_lines(const WplPlaces *places)
{
  return places->lines;
}

WplErrands *wpl_places_errands(WplPlaces *places)
{
  if (!places->errands)
    places->errands = wpl_errands_new(places->lexicon->report, places->lines);
  return places->errands;
}

static WplStackId find_stack(const WplReplay *replay, uint32_t id)
{
  const WplNode *node = wpl_node(replay, id);
  uint32_t end = MIN(id + MAX_CALLS_BEFORE_LAUNCH, replay->n_work + replay->n_calls);
  for (const WplNode *next = node; id < end; next++, id++) {
    if (next->found.event.start - node->found.event.start > WPL_MAX_CALLING_NS)
      break;
    if (next->thread == node->thread && (next->found.event.stack || next->work != WPL_NO_NODE))
      return next->found.event.stack;
  }
  return 0;
}

const WplOrigin *wpl_place_of_node(WplPlaces *places, const WplReplay *replay, uint32_t id)
{
  const WplNode *node = wpl_node(replay, id);
  if (node->sort != WPL_NODE_WORK)
    return wpl_origin_at(places->origins, node->thread, node->found.event.start,
                         find_stack(replay, id));
  if (node->launch != WPL_NO_NODE)
    return wpl_origin_of_work(places->origins, &node->found.event,
                              &wpl_node(replay, node->launch)->found);
  return wpl_origin_of_work(places->origins, &node->found.event, NULL);
}

const WplOrigin *wpl_place_at(WplPlaces *places, WplTrackId thread, int64_t time)
{
  return wpl_origin_at(places->origins, thread, time, 0);
}

gboolean wpl_places_next_part(WplPlaces *places, WplTrackId thread, WplSpan *rest,
                              WplIdlePart *part)
{
  if (rest->start >= rest->end)
    return FALSE;
  WplActivity *activity = g_hash_table_lookup(places->activities, GUINT_TO_POINTER(thread));
  if (!activity) {
    if (g_hash_table_size(places->activities) >= MAX_FOLLOWED_THREADS)
      g_hash_table_remove_all(places->activities);
    activity = wpl_activity_new(places->lexicon, thread, 0);
    g_hash_table_insert(places->activities, GUINT_TO_POINTER(thread), activity);
  }
  wpl_activity_part(activity, *rest, part);
  rest->start = part->span.end;
  return TRUE;
}

const GArray *wpl_places_shares(WplPlaces *places, WplTrackId thread, const WplIdlePart *part)
{
  if (!places->finder)
    places->finder = wpl_share_finder_new(places->lexicon->report, places->lines);
  return wpl_shares_of_part(places->finder, thread, NULL, part);
}

static gboolean is_pooled(const WplIdlePart *part)
{
  if (part->cause != WPL_IDLE_BLOCKED)
    return part->cause == WPL_IDLE_CPU || part->cause == WPL_IDLE_PREEMPTED;
  WplBehaviour does = part->name ? part->name->meaning.behaviour : WPL_DOES_WAIT;
  return (does == WPL_DOES_READ || does == WPL_DOES_WRITE) && !part->event->stack &&
         wpl_span_length(part->span) < MAX_POOLED_CALL_NS;
}

static void add_to_pool(Pool *pool, const WplLineShare *sample)
{
  guint at = 0;
  while (at < pool->lines->len && g_array_index(pool->lines, WplLineShare, at).line != sample->line)
    at++;
  if (at == pool->lines->len)
    g_array_append_val(pool->lines, *sample);
  else
    g_array_index(pool->lines, WplLineShare, at).ns += sample->ns;
  pool->sampled += sample->ns;
}

static void fill_pool(WplPlaces *places, WplTrackId thread, WplSpan span, Pool *pool)
{
  for (WplIdlePart part; wpl_places_next_part(places, thread, &span, &part);) {
    if (!is_pooled(&part))
      continue;
    pool->time += part.cause == WPL_IDLE_CPU ? wpl_span_length(part.span) : 0;
    const GArray *shares = wpl_places_shares(places, thread, &part);
    for (guint i = 0; i < shares->len; i++) {
      const WplLineShare *share = &g_array_index(shares, WplLineShare, i);
      if (share->is_sample && !share->is_elsewhere)
        add_to_pool(pool, share);
    }
  }
}

static void pool_thread(WplPlaces *places, const WplReplay *replay, const WplReplayThread *thread)
{
  g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
  Pool *pool = NULL;
  for (guint i = thread->nodes->len; i-- > 0;) {
    uint32_t id = wpl_id_at(thread->nodes, i);
    const WplNode *node = wpl_node(replay, id);
    void *stack = GUINT_TO_POINTER(node->found.event.stack);
    if ((!pool || (stack && node->work != WPL_NO_NODE)) &&
        !(pool = g_hash_table_lookup(by_stack, stack))) {
      pool = g_memdup2(&(Pool){g_array_new(FALSE, FALSE, sizeof(WplLineShare))}, sizeof *pool);
      g_ptr_array_add(places->pools, pool);
      g_hash_table_insert(by_stack, stack, pool);
    }
    places->pool_of[id] = pool;
  }
  for (guint i = 0; i < thread->nodes->len; i++) {
    uint32_t id = wpl_id_at(thread->nodes, i);
    WplSpan span = wpl_replay_host_time(replay, id);
    if (wpl_span_length(span) > WPL_MAX_CALLING_NS)
      fill_pool(places, thread->id, span, places->pool_of[id]);
  }
}

void wpl_places_pool_samples(WplPlaces *places, const WplReplay *replay)
{
  g_ptr_array_set_size(places->pools, 0);
  g_free(places->pool_of);
  places->pool_of = g_new0(Pool *, replay->nodes->len);
  for (guint i = 0; i < replay->threads->len; i++) {
    const WplReplayThread *thread = &g_array_index(replay->threads, WplReplayThread, i);
    if (thread->launches && wpl_report_child(replay->report, thread->id, WPL_TRACK_SAMPLES))
      pool_thread(places, replay, thread);
  }
}

static void append_scaled(GArray *filled, const GArray *shares, double factor)
{
  for (guint i = 0; i < shares->len; i++) {
    WplLineShare share = g_array_index(shares, WplLineShare, i);
    share.ns = (int64_t)((double)share.ns * factor);
    g_array_append_val(filled, share);
  }
}

const GArray *wpl_places_pooled_shares(WplPlaces *places, const WplReplay *replay, uint32_t id,
                                       const WplIdlePart *part)
{
  const GArray *own = wpl_places_shares(places, wpl_node(replay, id)->thread, part);
  double length = (double)wpl_span_length(part->span), sum = 0;
  for (guint i = 0; i < own->len; i++)
    sum += (double)g_array_index(own, WplLineShare, i).ns;
  append_scaled(g_array_set_size(places->filled, 0), own, sum > length ? length / sum : 1);
  const Pool *pool = places->pool_of[id];
  if (sum < length && pool && pool->sampled > pool->time / SAMPLED_FRACTION && is_pooled(part))
    append_scaled(places->filled, pool->lines, (length - sum) / (double)pool->sampled);
  return places->filled;
}
