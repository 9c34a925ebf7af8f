/* Whose steps stand for a run's. */
#include "semantics/steps/steps.h"
#include "semantics/watched.h"

/* Ranks do about the same work, and the first of them should lead however that rounds. */
#define NEARLY_MOST 0.8

typedef struct {
  WplStepOwner owner;
  uint64_t n_events;
} Load;

static void add_load(GArray *loads, guint first, WplStepOwner owner, uint64_t n_events)
{
  while (first < loads->len && g_array_index(loads, Load, first).owner.process != owner.process)
    first++;
  if (first == loads->len)
    g_array_append_vals(loads, &(Load){owner}, 1);
  g_array_index(loads, Load, first).n_events += n_events;
}

GArray *wpl_step_owners(WplReport *report, WplTrackId process)
{
  g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(Load));
  /* A watch has too little of the GPU's work to go by. */
  WplWatched watched = wpl_watched(report);
  process = process ? process : watched.process;
  WPL_FOR_CHILDREN (gpu, report, 0) {
    guint first = loads->len;
    WPL_FOR_CHILDREN (stream, report, gpu->id)
      if (stream->type == WPL_TRACK_STREAM && stream->n_events && !watched.is_watched &&
          (!process || stream->process == process))
        add_load(loads, first, (WplStepOwner){gpu->id, stream->process}, stream->n_events);
  }
  gboolean has_gpu_work = loads->len > 0;
  WPL_FOR_CHILDREN (track, report, 0)
    if (!has_gpu_work && track->type == WPL_TRACK_PROCESS && (!process || track->id == process))
      add_load(loads, loads->len, (WplStepOwner){0, track->id}, track->n_events);

  uint64_t most = 0;
  for (guint i = 0; i < loads->len; i++)
    most = MAX(most, g_array_index(loads, Load, i).n_events);
  GArray *owners = g_array_new(FALSE, FALSE, sizeof(WplStepOwner));
  gboolean has_leader = FALSE;
  for (guint i = 0; i < loads->len; i++) {
    const Load *load = &g_array_index(loads, Load, i);
    gboolean leads = !has_leader && (double)load->n_events >= NEARLY_MOST * (double)most;
    g_array_insert_val(owners, leads ? 0 : i, load->owner);
    has_leader |= leads;
  }
  return owners;
}

WplSteps *wpl_steps_of_run(WplLexicon *lexicon, WplTrackId process, const WplProgress *progress)
{
  g_autoptr(GArray) owners = wpl_step_owners(lexicon->report, process);
  WplStepOwner leader = owners->len ? g_array_index(owners, WplStepOwner, 0) : (WplStepOwner){0};
  return wpl_steps_find(lexicon, leader.gpu, leader.process, progress);
}
