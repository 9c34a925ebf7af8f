/* Keeps the times of one replay's nodes from passing for another's.
 *
 * To trace a replay by node, CUPTI points the graph's nodes at fresh places for their times, which
 * it reads at a later flush. A launch that is not traced by node leaves them pointing there, and so
 * overwrites them. A flush before that launch saves them if the traced replay has finished. If it
 * has not, only its start is known: it becomes a whole replay that lasts as long as the last. */
#include "collector/cuda/cuda.h"

#define N_REPLAYS 4096
#define N_GRAPHS 4096
#define MAX_FLUSHES 10

typedef struct {
  _Atomic uint32_t correlation;
  _Atomic int64_t exposed_at; /* or WPL_NEVER */
  _Atomic int64_t start, end; /* of its nodes so far; 0 with none */
  _Atomic bool is_cut;
  _Atomic bool *_Atomic was_cut;
} Replay;

/* Each at its number's remainder. */
static Replay replays[N_REPLAYS];
static _Atomic int64_t lengths[N_GRAPHS];

static Replay *find_replay(uint32_t correlation)
{
  Replay *replay = &replays[correlation % N_REPLAYS];
  return correlation && replay->correlation == correlation ? replay : NULL;
}

void wpl_cuda_nodes_expect(uint32_t correlation, _Atomic bool *was_cut)
{
  Replay *replay = &replays[correlation % N_REPLAYS];
  replay->correlation = 0;
  replay->exposed_at = WPL_NEVER;
  replay->start = replay->end = 0;
  replay->is_cut = false;
  replay->was_cut = was_cut;
  replay->correlation = correlation;
}

/* A flush passes over the records that another thread is busy with. Trying again is of no use where
 * the program runs ahead of the GPU. */
void wpl_cuda_nodes_expose(uint32_t correlation)
{
  Replay *replay = find_replay(correlation);
  bool was_hidden = wpl_thread.hidden;
  wpl_thread.hidden = true;
  wpl_cupti.ActivityFlushAll(0);
  for (int i = 1; i < MAX_FLUSHES && replay && !replay->start && !*replay->was_cut; i++) {
    wpl_pause();
    wpl_cupti.ActivityFlushAll(0);
  }
  wpl_thread.hidden = was_hidden;
  if (replay)
    replay->exposed_at = wpl_now();
}

/* The first node's start is not kept with the other times. */
static void write_rest(const Replay *replay, const WplGpuHeader *node, int64_t length)
{
  WplGpuHeader rest = *node;
  rest.graph_node = 0;
  int64_t start = replay->start ? replay->end : node->record.start;
  int64_t end = (replay->start ? replay->start : start) + length;
  rest.record = (WplRecord){
      .type = WPL_RECORD_ESTIMATED_GRAPH, .start = start, .end = end > start ? end : start};
  if (start > 0)
    wpl_write(&rest.record, WPL_NO_TEXTS);
  wpl_diagnose(
      WPL_WIRE_INFO, "graph_ends_estimated", 1,
      N_("Some replays of graphs have an estimated end, because CUPTI overwrites the times of a "
         "replay's nodes if the next is launched untraced before it has finished"),
      "");
}

bool wpl_cuda_nodes_check(const WplGpuHeader *work)
{
  const WplRecord *record = &work->record;
  _Atomic int64_t *length = &lengths[work->graph % N_GRAPHS];
  bool is_timed = record->start > 0 && record->end >= record->start;
  if (record->type == WPL_RECORD_GRAPH && is_timed)
    *length = record->end - record->start;
  Replay *replay = record->type == WPL_RECORD_GRAPH ? NULL : find_replay(work->correlation);
  if (!replay)
    return true;
  if (replay->is_cut)
    return false;
  if (record->end > replay->exposed_at || record->start > replay->exposed_at) {
    replay->is_cut = *replay->was_cut = true;
    write_rest(replay, work, *length);
    return false;
  }
  if (is_timed && (!replay->start || record->start < replay->start))
    replay->start = record->start;
  if (is_timed && record->end > replay->end)
    replay->end = record->end;
  if (replay->end - replay->start > *length)
    *length = replay->end - replay->start;
  return true;
}
