#include "semantics/job/peers.h"

#include "semantics/job/collectives.h"
#include "semantics/job/message-pairs.h"

/* As far as hosts' clocks may differ. */
#define MARGIN_NS INT64_C(1000000000)

typedef struct {
  WplReport *report;
  const WplJobMatches *matches;
  const WplCollective *own;
  GArray *found;
} Search;

static void add_peer(const Search *search, const WplCollective *peer)
{
  WplFound found = {wpl_collective_ref(search->matches->logs[peer->rank], peer)};
  if (peer->rank != search->own->rank && wpl_report_event(search->report, found.ref, &found.event))
    g_array_append_val(search->found, found);
}

static const WplCollective *find_own(const GPtrArray *logs, WplEventRef ref)
{
  for (guint i = 0; i < logs->len; i++) {
    const WplCommLog *log = logs->pdata[i];
    for (guint k = 0; k < log->collectives->len; k++)
      if (wpl_event_ref_equal(wpl_collective_ref(log, wpl_collective_at(log, k)), ref))
        return wpl_collective_at(log, k);
  }
  return NULL;
}

/* Numbers also tell where ranks are missing, and of a broadcast, which has no match. */
static void add_numbered(const Search *search, const char *communicator)
{
  for (size_t i = 0; i < search->matches->n_logs; i++) {
    const WplCommLog *log = search->matches->logs[i];
    for (guint k = 0; k < log->collectives->len; k++) {
      const WplCollective *each = wpl_collective_at(log, k);
      if (each->sequence == search->own->sequence &&
          g_strcmp0(wpl_collective_call(log, each)->communicator, communicator) == 0)
        add_peer(search, each);
    }
  }
}

static void add_matched(const Search *search)
{
  for (guint i = 0; i < search->matches->communicators->len; i++) {
    const WplCommunicator *group =
        &g_array_index(search->matches->communicators, WplCommunicator, i);
    guint at;
    if (g_ptr_array_find(group->collectives, search->own, &at))
      for (guint k = 0; k < group->n_ranks; k++)
        add_peer(search, group->collectives->pdata[at - at % group->n_ranks + k]);
  }
}

static void add_other_end(const WplMessagePair *pair, void *user_data)
{
  const Search *search = user_data;
  if (pair->own == search->own || pair->other == search->own)
    add_peer(search, pair->own == search->own ? pair->other : pair->own);
}

void wpl_collective_peers(WplReport *report, const WplFound *own, GArray *found,
                          const WplProgress *progress)
{
  if (!wpl_communicates(wpl_label_meaning(report, own->event.label)))
    return;
  g_autoptr(GArray) ranks = wpl_ranks_find(report);
  if (ranks->len < 2)
    return;
  WplSpan span = {own->event.start - MARGIN_NS, own->event.end + MARGIN_NS};
  g_autoptr(WplCollectiveReader) reader = wpl_collective_reader_new(report);
  g_autoptr(GPtrArray) logs = wpl_collectives_read_all(reader, ranks, span, progress);
  g_autoptr(WplJobMatches) matches = wpl_job_matches_find((WplCommLog **)logs->pdata, logs->len);
  Search search = {report, matches, find_own(logs, own->ref), found};
  if (!search.own)
    return;
  const char *communicator = wpl_matched_call(matches, search.own)->communicator;
  if (communicator && search.own->sequence >= 0) {
    add_numbered(&search, communicator);
  } else {
    add_matched(&search);
    wpl_message_pairs_visit(matches, add_other_end, &search);
  }
}
