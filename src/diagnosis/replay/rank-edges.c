/* No rank leaves a collective before the last has come. So a matched one lasts as long as it did on
 * that last rank, and the rest of its time on the others is a wait. One end of a message waits
 * likewise until the other begins. */
#include "base/bisect.h"
#include "diagnosis/replay/replay-private.h"
#include "semantics/job/collectives.h"
#include "semantics/job/message-pairs.h"
#include "semantics/steps/steps.h"

/* What the replay makes of one kernel or call that communicates. */
typedef struct {
  int64_t ready; /* when all that it waits for had come */
  uint32_t node;
  gboolean is_linked;
} Part;

/* The moments are those of the two kernels or calls, as recorded. */
typedef struct {
  const WplCollective *from, *to;
  gboolean is_from_ready; /* as opposed to its start */
  int64_t delay;
} Link;

typedef struct {
  WplReplay *replay;
  const WplJobMatches *matches;
  GPtrArray *parts; /* for each log, a Part for each collective */
  GArray *links;    /* of Link */
} Linker;

static gboolean has_communication(WplReport *report)
{
  for (WplLabelId label = 1; label <= wpl_report_n_labels(report); label++) {
    WplKind kind = wpl_report_label(report, label)->kind;
    if ((kind == WPL_KIND_KERNEL || kind == WPL_KIND_LIBRARY) &&
        wpl_communicates(wpl_label_meaning(report, label)))
      return TRUE;
  }
  return FALSE;
}

GArray *wpl_replay_processes(WplReport *report, WplTrackId process)
{
  GArray *processes = g_array_new(FALSE, FALSE, sizeof process);
  g_array_append_val(processes, process);
  g_autoptr(GArray) owners = wpl_step_owners(report, 0);
  for (guint i = 0; i < owners->len && processes->len <= WPL_MAX_RANKS; i++) {
    const WplStepOwner *owner = &g_array_index(owners, WplStepOwner, i);
    guint k = 0;
    while (k < processes->len && wpl_id_at(processes, k) != owner->process)
      k++;
    if (owner->gpu && k == processes->len)
      g_array_append_val(processes, owner->process);
  }
  if (processes->len > WPL_MAX_RANKS || (processes->len > 1 && !has_communication(report)))
    g_array_set_size(processes, 1);
  return processes;
}

static Part *part_of(const Linker *linker, const WplCollective *collective)
{
  return (Part *)linker->parts->pdata[collective->rank] +
         wpl_collective_index(linker->matches->logs[collective->rank], collective);
}

/* NULL for a kernel, and for a thread that makes no CUDA calls. */
static WplReplayThread *thread_of(const Linker *linker, const WplCollective *collective)
{
  const WplCommCall *call = wpl_matched_call(linker->matches, collective);
  const WplTrack *track = wpl_report_track(linker->replay->report, call->track);
  return track->type == WPL_TRACK_LIBRARY ? wpl_replay_thread(linker->replay, track->thread) : NULL;
}

static gboolean is_replayed(const Linker *linker, const WplCollective *collective)
{
  return part_of(linker, collective)->node != WPL_NO_NODE || thread_of(linker, collective);
}

static void add_link(Linker *linker, Link link)
{
  part_of(linker, link.from)->is_linked = part_of(linker, link.to)->is_linked = TRUE;
  g_array_append_val(linker->links, link);
}

/* The rank that came last waits for all others, and they for it, so that the edges grow with the
 * ranks. They end together, so the difference of their ends is that of their clocks. */
static void link_match(Linker *linker, const WplCollective *const *match, uint32_t n_ranks)
{
  const WplCollective *last = match[0];
  for (uint32_t i = 0; i < n_ranks; i++) {
    if (!is_replayed(linker, match[i]))
      return;
    if (wpl_collective_duration(match[i]) < wpl_collective_duration(last))
      last = match[i];
  }
  for (uint32_t i = 0; i < n_ranks; i++) {
    if (match[i] == last)
      continue;
    int64_t lead = match[i]->span.end - last->span.end;
    part_of(linker, match[i])->ready = last->span.start + lead;
    add_link(linker, (Link){match[i], last, FALSE, -lead});
    add_link(linker, (Link){last, match[i], TRUE, lead});
  }
}

/* A send that did not have to wait is taken to be buffered. */
static void link_message(const WplMessagePair *pair, void *user_data)
{
  Linker *linker = user_data;
  int64_t came = pair->came + linker->matches->clocks[pair->own->rank].lead;
  if (came >= pair->own->span.end || !is_replayed(linker, pair->own) ||
      !is_replayed(linker, pair->other))
    return;
  Part *own = part_of(linker, pair->own);
  own->ready = MAX(own->ready, came);
  if (pair->receives || came > pair->own->span.start)
    add_link(linker, (Link){pair->other, pair->own, FALSE, came - pair->other->span.start});
}

/* MPI may make CUDA calls of its own. Its node is the gap between those in which the wait ends. */
static uint32_t add_call(WplReplay *replay, WplReplayThread *thread, WplSpan span, Part *part)
{
  size_t next = wpl_thread_index_at(replay, thread, part->ready + 1);
  if (next < thread->nodes->len) {
    const WplEvent *call = wpl_node_event(replay, wpl_id_at(thread->nodes, next));
    if (call->start < part->ready) {
      part->ready = call->end;
      next++;
    }
  }
  if (next > 0)
    span.start = MAX(span.start, wpl_node_event(replay, wpl_id_at(thread->nodes, next - 1))->end);
  if (next < thread->nodes->len)
    span.end = MIN(span.end, wpl_node_event(replay, wpl_id_at(thread->nodes, next))->start);
  span.end = MAX(span.end, part->ready);
  g_array_append_val(thread->rank_waits, span);
  return wpl_replay_add_node(replay, WPL_NODE_HANDOVER, thread->id, span);
}

static Part *find_parts(const WplReplay *replay, const WplCommLog *log)
{
  Part *parts = g_new(Part, log->collectives->len);
  for (guint i = 0; i < log->collectives->len; i++) {
    const WplCollective *each = wpl_collective_at(log, i);
    WplFound found = {wpl_collective_ref(log, each), {each->span.start}};
    parts[i] = (Part){each->span.start, wpl_replay_find(replay, &found)};
  }
  return parts;
}

/* Such time may be a wait for this rank that no change would shorten. The others would then seem to
 * hold it up, and hide any gain. */
static gboolean has_unfollowed_waits(const Linker *linker)
{
  const WplReplay *replay = linker->replay;
  for (size_t rank = 0; rank < linker->matches->n_logs; rank++) {
    const WplCommLog *log = linker->matches->logs[rank];
    double unfollowed = 0;
    for (guint i = 0; i < log->collectives->len; i++) {
      const WplCollective *each = wpl_collective_at(log, i);
      WplTrackId track = wpl_collective_call(log, each)->track;
      if (!part_of(linker, each)->is_linked && is_replayed(linker, each) &&
          each->span.start >= replay->extent.start && each->span.end <= replay->extent.end &&
          wpl_report_track(replay->report, track)->process != replay->process)
        unfollowed += (double)wpl_collective_duration(each);
    }
    if (unfollowed > WPL_MAX_UNKNOWN_SHARE * (double)wpl_span_length(replay->extent))
      return TRUE;
  }
  return FALSE;
}

static void add_edges(const Linker *linker)
{
  WplReplay *replay = linker->replay;
  g_autofree int64_t *slacks = g_new(int64_t, linker->links->len);
  /* How long before its target was ready each link let it go on. A node may put that moment later.
   */
  for (guint i = 0; i < linker->links->len; i++) {
    const Link *link = &g_array_index(linker->links, Link, i);
    int64_t from =
        link->is_from_ready ? part_of(linker, link->from)->ready : link->from->span.start;
    slacks[i] = part_of(linker, link->to)->ready - (from + link->delay);
  }
  for (size_t rank = 0; rank < linker->matches->n_logs; rank++) {
    const WplCommLog *log = linker->matches->logs[rank];
    for (guint i = 0; i < log->collectives->len; i++) {
      const WplCollective *each = wpl_collective_at(log, i);
      Part *part = part_of(linker, each);
      if (!part->is_linked)
        continue;
      if (part->node == WPL_NO_NODE)
        part->node = add_call(replay, thread_of(linker, each), each->span, part);
      wpl_node(replay, part->node)->waits = WPL_WAITS_RANKS;
      wpl_recorded(replay, part->node)->own = wpl_node_event(replay, part->node)->end - part->ready;
    }
  }
  for (guint i = 0; i < linker->links->len; i++) {
    const Link *link = &g_array_index(linker->links, Link, i);
    const Part *from = part_of(linker, link->from), *to = part_of(linker, link->to);
    int64_t left = link->is_from_ready ? from->ready : wpl_node_event(replay, from->node)->start;
    wpl_replay_add_edge(replay,
                        (WplEdge){link->is_from_ready ? END_OF(from->node) : START_OF(from->node),
                                  END_OF(to->node), to->ready - slacks[i] - left, WPL_EDGE_RANK});
  }
}

void wpl_replay_link_ranks(WplReplay *replay)
{
  if (replay->n_ranks == 1)
    return;
  g_autoptr(GArray) ranks = wpl_ranks_find(replay->report);
  g_autoptr(WplCollectiveReader) reader = wpl_collective_reader_new(replay->report);
  g_autoptr(GPtrArray) logs = wpl_collectives_read_all(reader, ranks, replay->extent, NULL);
  g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < logs->len; i++)
    g_ptr_array_add(parts, find_parts(replay, logs->pdata[i]));
  g_autoptr(WplJobMatches) matches = wpl_job_matches_find((WplCommLog **)logs->pdata, logs->len);
  g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(Link));
  Linker linker = {replay, matches, parts, links};
  for (guint i = 0; i < matches->communicators->len; i++) {
    const WplCommunicator *group = &g_array_index(matches->communicators, WplCommunicator, i);
    for (guint first = 0; first < group->collectives->len; first += group->n_ranks)
      link_match(&linker, (const WplCollective *const *)group->collectives->pdata + first,
                 group->n_ranks);
  }
  wpl_message_pairs_visit(matches, link_message, &linker);
  if (!has_unfollowed_waits(&linker))
    add_edges(&linker);
}

gboolean wpl_thread_waits_for_ranks(const WplReplayThread *thread, WplSpan span)
{
  const WplSpan *waits = (const WplSpan *)(void *)thread->rank_waits->data;
  size_t next = WPL_FIRST_WHERE(i, 0, thread->rank_waits->len, waits[i].end > span.start);
  return next < thread->rank_waits->len && waits[next].start < span.end;
}
