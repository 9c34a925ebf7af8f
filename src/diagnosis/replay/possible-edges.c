/* No trace has the edges within a graph, and some have none of the waits between streams. Times
 * show only the edge that held a kernel last. So it may also have waited for anything in another
 * stream that was launched before it, and was done when it started. */
#include "diagnosis/replay/replay-private.h"

/* Of the streams that worked last, and of the work in each. */
#define MAX_STREAMS 16
#define MAX_LOOKS 64

static void link_to_stream(WplReplay *replay, uint32_t id, uint32_t other, gboolean is_for_all)
{
  const WplNode *work = wpl_node(replay, id);
  /* What had ended by then is an edge of the work before. */
  int64_t since =
      work->previous == WPL_NO_NODE || wpl_node(replay, work->previous)->launch != work->launch
          ? INT64_MIN
          : wpl_node_event(replay, work->previous)->start;
  for (int n = 0; n < MAX_LOOKS && other != WPL_NO_NODE; n++) {
    const WplNode *source = wpl_node(replay, other);
    if (source->found.event.end <= since || (!is_for_all && source->launch < work->launch))
      return;
    if (source->found.event.end <= work->found.event.start && source->launch <= work->launch) {
      wpl_replay_add_edge(replay,
                          (WplEdge){END_OF(other), START_OF(id), 0, WPL_EDGE_POSSIBLE, TRUE});
      replay->possible |= WPL_POSSIBLE_STREAMS;
      return;
    }
    other = source->previous;
  }
}

void wpl_replay_link_possible(WplReplay *replay, const WplReplayRank *rank, gboolean is_for_all)
{
  uint32_t lasts[MAX_STREAMS], n_streams = 0; /* the most recent first */
  for (uint32_t id = rank->work.first; id < rank->work.end; id++) {
    const WplNode *work = wpl_node(replay, id);
    if (work->launch == WPL_NO_NODE)
      continue;
    gboolean is_open =
        is_for_all || wpl_node_meaning(replay, work->launch).behaviour == WPL_DOES_GRAPH_LAUNCH;
    uint32_t own = n_streams;
    for (uint32_t i = 0; i < n_streams; i++)
      if (lasts[i] == work->previous)
        own = i;
      else if (is_open)
        link_to_stream(replay, id, lasts[i], is_for_all);
    n_streams += own == n_streams && n_streams < MAX_STREAMS;
    if (own > 0)
      memmove(lasts + 1, lasts, MIN(own, MAX_STREAMS - 1) * sizeof *lasts);
    lasts[0] = id;
  }
}
