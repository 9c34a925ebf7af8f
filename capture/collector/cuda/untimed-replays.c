/* Stands in for the one replay of a graph that a watch leaves untimed after each baseline. It is
 * taken to last as long as the replay before it, and to begin as soon as that and its own launch
 * allow. */
#include "collector/cuda/cuda.h"

#define N_PAIRS 1024

/* The model's record and the launch come in either order, on different threads. */
typedef struct {
  _Atomic uint32_t model_correlation;
  _Atomic int n_known;
  WplGpuHeader model;
  uint32_t correlation;
  int64_t launched_at;
} Pair;

/* Each at its model's remainder. */
static Pair pairs[N_PAIRS];

static Pair *find_pair(uint32_t model)
{
  Pair *pair = &pairs[model % N_PAIRS];
  return model && pair->model_correlation == model ? pair : NULL;
}

void wpl_cuda_untimed_expect_model(uint32_t model)
{
  pairs[model % N_PAIRS].n_known = 0;
  pairs[model % N_PAIRS].model_correlation = model;
}

bool wpl_cuda_untimed_has_model(uint32_t model)
{
  return find_pair(model);
}

static void write_if_complete(Pair *pair)
{
  if (++pair->n_known != 2)
    return;
  WplGpuHeader replay = pair->model;
  const WplRecord *model = &pair->model.record;
  int64_t start = model->end > pair->launched_at ? model->end : pair->launched_at;
  replay.record = (WplRecord){
      .type = WPL_RECORD_UNTIMED_GRAPH, .start = start, .end = start + model->end - model->start};
  replay.correlation = pair->correlation;
  wpl_write(&replay.record, WPL_NO_TEXTS);
}

void wpl_cuda_untimed_note_replay(const WplGpuHeader *replay)
{
  Pair *pair = find_pair(replay->correlation);
  if (!pair || replay->record.start <= 0 || replay->record.end < replay->record.start)
    return;
  pair->model = *replay;
  write_if_complete(pair);
}

void wpl_cuda_untimed_note_launch(uint32_t model, uint32_t correlation, int64_t time)
{
  wpl_diagnose(WPL_WIRE_INFO, "graph_replays_untimed", 1,
               N_("After each baseline, one replay of each traced graph was not timed, since only "
                  "that makes the graph as fast as it was. Its start and end are estimated"),
               "");
  Pair *pair = find_pair(model);
  if (!pair)
    return;
  pair->correlation = correlation;
  pair->launched_at = time;
  write_if_complete(pair);
}
