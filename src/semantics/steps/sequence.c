#include "semantics/steps/sequence-private.h"

#include "report/cursor.h"
#include "semantics/name-totals.h"
#include "semantics/sampled-graphs.h"

/* 8 MB. A loop shows if two or three of its steps fit. */
#define MAX_WINDOW_ITEMS (1 << 18)

/* The launch of some work lies no further before it, if the GPU was idle. */
#define MAX_LAUNCH_DISTANCE_NS 100000

#define N_REMEMBERED 256

#define SIGN(name) (UINT32_C(1) << WPL_SIGN_##name)

typedef struct {
  WplMerge *merge;
  const WplEvent *next, *run_end; /* `next` is NULL at the end */
} Reader;

/* What a recent label means: a kernel's signs, or a call's behaviour. */
typedef struct {
  WplLabelId label;
  uint32_t meaning;
} Remembered;

struct WplSequence {
  WplLexicon *lexicon;
  Reader works, calls;
  uint64_t n_works, n_read;
  gboolean has_calls, has_graphs, has_kernels;
  int64_t reach;    /* the latest end of the work so far */
  int64_t sync_end; /* of a synchronization that is under way; INT64_MAX with none */
  /* A graph's nodes share their launch's id. Other streams' work may come between them. */
  uint64_t launch_id, graph_id;
  size_t launch_item, graph_item;
  WplGraphIds *sampled; /* NULL unless only some replays have their nodes */
  WplItem *items;
  size_t n_items, capacity;
  Remembered signs[N_REMEMBERED], behaviours[N_REMEMBERED];
};

static Reader open_reader(WplReport *report, const GArray *lanes, gboolean in_detail)
{
  Reader reader = {(in_detail ? wpl_merge_new : wpl_merge_new_outline)(
      report, (const WplLaneId *)(void *)lanes->data, lanes->len, WPL_SPAN_ALL)};
  reader.next = wpl_merge_next_run(reader.merge, &reader.run_end);
  return reader;
}

static inline void read_on(Reader *reader)
{
  if (G_UNLIKELY(++reader->next == reader->run_end))
    reader->next = wpl_merge_next_run(reader->merge, &reader->run_end);
}

WplSequence *wpl_sequence_new(WplLexicon *lexicon, WplTrackId gpu, WplTrackId process,
                              gboolean reads_calls)
{
  WplReport *report = lexicon->report;
  WplSequence *sequence = g_new(WplSequence, 1);
  *sequence = (WplSequence){lexicon, .reach = INT64_MIN, .sync_end = INT64_MAX};
  g_autoptr(GArray) works = g_array_new(FALSE, FALSE, sizeof(WplLaneId)),
                    calls = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  WPL_FOR_CHILDREN (stream, report, gpu) {
    if (stream->type != WPL_TRACK_STREAM || stream->process != process)
      continue;
    wpl_report_collect_lanes(report, stream->id, WPL_KINDS_GPU_WORK, works);
    sequence->n_works += stream->n_events;
    sequence->has_kernels |= (stream->kinds & WPL_KINDS_COMPUTE) != 0;
  }
  /* Each GPU reads all of the process's calls, and a single piece of work is no loop. */
  if (process && sequence->n_works > 1)
    wpl_report_collect_lanes(report, process, WPL_KIND_BIT(WPL_KIND_API), calls);
  sequence->has_graphs = wpl_lanes_do(lexicon, calls, WPL_SPAN_ALL, WPL_DOES_GRAPH_LAUNCH);
  if (sequence->has_graphs && wpl_report_samples_graphs(report))
    sequence->sampled = wpl_graph_ids_new(report);
  if (!reads_calls)
    g_array_set_size(calls, 0);
  sequence->has_calls = calls->len > 0;
  sequence->works = open_reader(report, works, sequence->has_graphs);
  sequence->calls = open_reader(report, calls, FALSE);
  sequence->capacity = CLAMP(sequence->n_works, 1, MAX_WINDOW_ITEMS);
  sequence->items = g_new(WplItem, sequence->capacity);
  return sequence;
}

void wpl_sequence_free(WplSequence *sequence)
{
  wpl_merge_free(sequence->works.merge);
  wpl_merge_free(sequence->calls.merge);
  g_clear_pointer(&sequence->sampled, wpl_graph_ids_free);
  g_free(sequence->items);
  g_free(sequence);
}

/* A synchronization that has ended by `time` followed the work so far. Else it is under way: the
 * host may begin to wait before the GPU begins the work. */
static inline void note_sync(WplSequence *sequence, int64_t end, int64_t time)
{
  if (end > time || end == INT64_MAX)
    sequence->sync_end = MIN(sequence->sync_end, end);
  else if (sequence->n_items > 0)
    sequence->items[sequence->n_items - 1].signs |= SIGN(AWAITED);
}

static inline WplBehaviour behaviour_of(WplSequence *sequence, WplLabelId label)
{
  Remembered *known = &sequence->behaviours[label % N_REMEMBERED];
  if (G_UNLIKELY(known->label != label))
    *known = (Remembered){label, wpl_lexicon_label(sequence->lexicon, label)->meaning.behaviour};
  return known->meaning;
}

/* Takes in the calls before `time`, at which `item` starts. A synchronization ends between the work
 * launched before it and that launched after, so no launch needs to be looked up. */
__attribute__((always_inline)) static inline void read_calls(WplSequence *sequence, int64_t time,
                                                             WplItem *item)
{
  int64_t launch = INT64_MAX, launch_end = INT64_MIN, under_way = sequence->sync_end;
  sequence->sync_end = INT64_MAX;
  note_sync(sequence, under_way, time);
  for (const WplEvent *call; (call = sequence->calls.next) && call->start <= time;
       read_on(&sequence->calls)) {
    switch (behaviour_of(sequence, call->label)) {
    case WPL_DOES_SYNC:
      note_sync(sequence, call->end, time);
      break;
    case WPL_DOES_LOAD_CODE:
      item->signs |= SIGN(LOADED);
      break;
    case WPL_DOES_LAUNCH:
    case WPL_DOES_GRAPH_LAUNCH:
    case WPL_DOES_ASYNC_COPY:
    case WPL_DOES_BLOCKING_COPY:
      /* Launches long before built a graph, or were for another GPU. */
      if (call->end > sequence->reach && launch_end < time - MAX_LAUNCH_DISTANCE_NS) {
        launch = call->start;
        launch_end = call->end;
      }
      break;
    default:
      break;
    }
  }
  gboolean was_queued = launch == INT64_MAX && sequence->n_items > 0 && sequence->has_calls;
  item->begin = MIN(time, was_queued ? sequence->reach : MAX(launch, sequence->reach));
}

static uint32_t find_signs(WplSequence *sequence, WplLabelId label)
{
  static const uint32_t of_family[WPL_N_FAMILIES] = {
      [WPL_FAMILY_MATRIX_PRODUCT] = SIGN(MODEL),
      [WPL_FAMILY_ATTENTION] = SIGN(MODEL) | SIGN(LAYER),
      [WPL_FAMILY_CONVOLUTION] = SIGN(MODEL) | SIGN(LAYER),
  };
  const WplName *name = wpl_lexicon_label(sequence->lexicon, label);
  if (name->kind == WPL_KIND_KERNEL)
    return SIGN(KERNEL) | of_family[name->meaning.family] |
           (name->meaning.behaviour == WPL_DOES_BACKPROPAGATE ? SIGN(BACKWARD) : 0) |
           (name->meaning.behaviour == WPL_DOES_UPDATE_WEIGHTS ? SIGN(OPTIMIZER) : 0);
  if (name->kind == WPL_KIND_GRAPH)
    return SIGN(KERNEL) | SIGN(GRAPH);
  if (name->kind != WPL_KIND_MEMCPY)
    return 0;
  uint32_t direction = wpl_report_label(sequence->lexicon->report, label)->variant;
  return direction == WPL_COPY_HOST_TO_DEVICE   ? SIGN(FROM_HOST)
         : direction == WPL_COPY_DEVICE_TO_HOST ? SIGN(TO_HOST)
                                                : 0;
}

static inline uint32_t signs_of(WplSequence *sequence, WplLabelId label)
{
  Remembered *known = &sequence->signs[label % N_REMEMBERED];
  if (G_UNLIKELY(known->label != label))
    *known = (Remembered){label, find_signs(sequence, label)};
  return known->meaning;
}

/* Whether `work` is a further node of the replay at `graph_item`. */
static gboolean continues_replay(WplSequence *sequence, const WplEvent *work)
{
  if (!sequence->has_graphs || !work->correlation)
    return FALSE;
  if (work->correlation == sequence->launch_id) {
    sequence->graph_id = sequence->launch_id;
    sequence->graph_item = sequence->launch_item;
  }
  if (work->correlation == sequence->graph_id)
    return TRUE;
  sequence->launch_id = work->correlation;
  sequence->launch_item = sequence->n_items;
  return FALSE;
}

static void add_work(WplSequence *sequence, const WplEvent *work)
{
  uint32_t mixed = work->label * UINT32_C(0x9e3779b1);
  WplItem item = {.end = work->end,
                  .duration = (float)(work->end - work->start),
                  .symbol = mixed ^ (mixed >> 15),
                  .signs = signs_of(sequence, work->label)};
  item.n_kernels = wpl_item_has(&item, WPL_SIGN_KERNEL) || !sequence->has_kernels;
  /* A replay is the same item, whether or not its nodes were traced. */
  uint32_t graph = sequence->sampled ? wpl_graph_of_work(sequence->sampled, work) : 0;
  if (G_UNLIKELY(graph)) {
    item.symbol = ~graph * UINT32_C(0x85ebca6b);
    item.signs = SIGN(KERNEL) | SIGN(GRAPH);
    item.n_kernels = 1;
  }
  sequence->n_read++;
  read_calls(sequence, work->start, &item);
  sequence->reach = MAX(sequence->reach, work->end);
  if (!continues_replay(sequence, work)) {
    sequence->items[sequence->n_items++] = item;
    return;
  }
  WplItem *replay = &sequence->items[sequence->graph_item];
  replay->end = MAX(replay->end, item.end);
  replay->duration += item.duration;
  if (G_UNLIKELY(graph))
    return;
  replay->symbol += item.symbol;
  replay->n_kernels += item.n_kernels;
  replay->signs |= item.signs | SIGN(GRAPH);
}

WplItems wpl_sequence_advance(WplSequence *sequence, size_t n_done)
{
  sequence->n_items -= n_done;
  if (n_done > 0)
    memmove(sequence->items, sequence->items + n_done, sequence->n_items * sizeof(WplItem));
  sequence->launch_id = sequence->launch_item < n_done ? 0 : sequence->launch_id;
  sequence->graph_id = sequence->graph_item < n_done ? 0 : sequence->graph_id;
  sequence->launch_item -= n_done;
  sequence->graph_item -= n_done;
  for (; sequence->works.next && sequence->n_items < sequence->capacity; read_on(&sequence->works))
    add_work(sequence, sequence->works.next);
  if (!sequence->works.next)
    read_calls(sequence, INT64_MAX, &(WplItem){0});
  return (WplItems){sequence->items, sequence->n_items};
}

double wpl_sequence_share_read(const WplSequence *sequence)
{
  return sequence->works.next ? (double)sequence->n_read / (double)(sequence->n_works + 1) : 1;
}

void wpl_profile_measure(WplProfile *profile, WplItems items)
{
  enum {
    ROLE_MODEL,
    ROLE_GRAPH
  };
  *profile = (WplProfile){0};
  for (const WplItem *item = items.at; item < items.at + items.n; item++) {
    uint32_t name = item->symbol % WPL_PROFILE_BUCKETS;
    uint32_t role = wpl_item_has(item, WPL_SIGN_GRAPH)   ? ROLE_GRAPH
                    : wpl_item_has(item, WPL_SIGN_MODEL) ? ROLE_MODEL
                                                         : name;
    profile->n_kernels += item->n_kernels;
    profile->by_name[name] += item->n_kernels;
    profile->by_role[role] += item->n_kernels;
    for (uint32_t signs = item->signs; signs; signs &= signs - 1)
      profile->signs[__builtin_ctz(signs)]++;
  }
}

uint32_t wpl_profile_overlap(const uint32_t *a, const uint32_t *b)
{
  uint32_t overlap = 0;
  for (size_t i = 0; i < WPL_PROFILE_BUCKETS; i++)
    overlap += MIN(a[i], b[i]);
  return overlap;
}
