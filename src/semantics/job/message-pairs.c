#include "semantics/job/message-pairs.h"

#include "base/bisect.h"
#include "base/compare.h"

typedef struct {
  const WplJobMatches *matches;
  WplPairFunc function;
  void *user_data;
} Visitor;

/* `lead` is that of the other's clock, beyond what the job's collectives show. */
static void visit(const Visitor *visitor, const WplCollective *own, const WplCollective *other,
                  int64_t lead, gboolean receives)
{
  WplMessagePair pair = {own, other, wpl_matched_span(visitor->matches, other).start - lead,
                         receives};
  visitor->function(&pair, visitor->user_data);
}

typedef struct {
  uint64_t key;
  const WplCollective *posting, *completing;
} End;

static int compare_keys(const void *first, const void *second)
{
  return WPL_COMPARE(((const End *)first)->key | WPL_KEY_OF_RECEIVE,
                     ((const End *)second)->key | WPL_KEY_OF_RECEIVE);
}

static void join_ends(const Visitor *visitor, const End *own, const End *other)
{
  if (own->completing && other->posting && own->completing->rank != other->posting->rank &&
      !own->completing->is_unstarted && !other->posting->is_unstarted)
    visit(visitor, own->completing, other->posting, 0, own->key & WPL_KEY_OF_RECEIVE);
}

static void join_numbered_messages(const Visitor *visitor)
{
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(End));
  for (size_t i = 0; i < visitor->matches->n_logs; i++) {
    const WplCommLog *log = visitor->matches->logs[i];
    for (guint k = 0; k < log->messages->len; k++) {
      const WplMessageKey *message = &g_array_index(log->messages, WplMessageKey, k);
      End end = {message->key};
      if (message->posting != WPL_NO_COLLECTIVE)
        end.posting = wpl_collective_at(log, message->posting);
      if (message->completing != WPL_NO_COLLECTIVE)
        end.completing = wpl_collective_at(log, message->completing);
      g_array_append_val(all, end);
    }
  }
  g_array_sort(all, compare_keys);
  const End *ends = (const End *)(void *)all->data;
  for (guint first = 0, last = 0; first < all->len; first = last) {
    while (last < all->len && compare_keys(&ends[last], &ends[first]) == 0)
      last++;
    /* There are more than two if the logs are of two jobs. */
    if (last - first == 2) {
      join_ends(visitor, &ends[first], &ends[first + 1]);
      join_ends(visitor, &ends[first + 1], &ends[first]);
    }
  }
}

/* The kernels with which two ranks of a communicator send to each other, each rank's by start. */
typedef struct {
  GPtrArray *sides[2];
  uint32_t ranks[2];
  gboolean has_more_ranks;
} Channel;

static void free_channel(void *data)
{
  Channel *channel = data;
  g_ptr_array_unref(channel->sides[0]);
  g_ptr_array_unref(channel->sides[1]);
  g_free(channel);
}

/* The ranks that use one communicator. */
typedef struct {
  uint32_t n_stated, n_seen;
  uint32_t last; /* one more than the first window of the rank that was seen last */
  int32_t highest_peer;
  gboolean names_itself; /* some rank would be its own peer */
} Members;

static Members *meet(GHashTable *all, const WplCommCall *call, uint32_t rank)
{
  Members *members = g_hash_table_lookup(all, call->communicator);
  if (!members)
    g_hash_table_insert(all, (char *)call->communicator, members = g_new0(Members, 1));
  members->n_seen += members->last != rank + 1;
  members->last = rank + 1;
  return members;
}

static GHashTable *find_members(const WplJobMatches *matches)
{
  GHashTable *all = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
  for (size_t i = 0; i < matches->n_logs; i++) {
    for (guint k = 0; k < matches->logs[i]->calls->len; k++) {
      const WplCommCall *call = &g_array_index(matches->logs[i]->calls, WplCommCall, k);
      if (!call->communicator || call->on_host)
        continue;
      Members *members = meet(all, call, matches->first_windows[i]);
      members->n_stated = MAX(members->n_stated, call->n_ranks);
      members->highest_peer = MAX(members->highest_peer, call->peer);
      members->names_itself |= call->peer == (int32_t)members->n_seen - 1;
    }
  }
  return all;
}

/* NCCL doesn't tell a rank's place in a communicator that was split off. Among two, the peer's
 * tells it. Among more, they are taken to be in the order of their ranks in the job, as frameworks
 * have them, unless the peers speak against that. `n_so_far` of them go up to this one. */
static int32_t guess_place(const WplJobMatches *matches, const Members *members,
                           const WplCommCall *call, uint32_t n_so_far)
{
  if (members->n_seen == 2 && members->highest_peer <= 1)
    return 1 - call->peer;
  gboolean is_whole = members->n_stated ? members->n_seen == members->n_stated
                                        : matches->n_present == matches->n_expected;
  return is_whole && !members->names_itself && (uint32_t)members->highest_peer < members->n_seen
             ? (int32_t)n_so_far - 1
             : -1;
}

static GPtrArray *find_side(GHashTable *by_name, GPtrArray *channels, const WplCommCall *call,
                            int32_t self, uint32_t rank)
{
  if (call->peer < 0 || self < 0 || self == call->peer)
    return NULL;
  g_autofree char *name =
      g_strdup_printf("%d %d %s", MIN(self, call->peer), MAX(self, call->peer), call->communicator);
  Channel *channel = g_hash_table_lookup(by_name, name);
  if (!channel) {
    channel = g_new(Channel, 1);
    *channel = (Channel){{g_ptr_array_new(), g_ptr_array_new()}, {UINT32_MAX, UINT32_MAX}};
    g_hash_table_insert(by_name, g_steal_pointer(&name), channel);
    g_ptr_array_add(channels, channel);
  }
  int side = self > call->peer;
  channel->has_more_ranks |= channel->ranks[side] != UINT32_MAX && channel->ranks[side] != rank;
  channel->ranks[side] = rank;
  return channel->sides[side];
}

static gboolean can_be_ends(const WplJobMatches *matches, const WplCollective *a,
                            const WplCollective *b)
{
  WplCommDirection direction = wpl_matched_call(matches, a)->direction;
  return !direction || direction != wpl_matched_call(matches, b)->direction;
}

#define MAX_CANDIDATES 8

/* Such kernels have no numbers. But one that waits for another runs until that has begun, and ends
 * about when that does. */
static const WplCollective *find_other_end(const WplJobMatches *matches, const WplCollective *own,
                                           const GPtrArray *others, int64_t lead)
{
  WplSpan span = wpl_matched_span(matches, own);
  span = (WplSpan){span.start + lead, span.end + lead};
  size_t end = WPL_FIRST_WHERE(i, 0, others->len,
                               wpl_matched_span(matches, others->pdata[i]).start >= span.end);
  const WplCollective *best = NULL;
  int64_t least = INT64_MAX;
  for (size_t i = end - MIN(end, MAX_CANDIDATES); i < end; i++) {
    int64_t other_end = wpl_matched_span(matches, others->pdata[i]).end;
    if (other_end > span.start && ABS(other_end - span.end) < least &&
        can_be_ends(matches, own, others->pdata[i])) {
      best = others->pdata[i];
      least = ABS(other_end - span.end);
    }
  }
  return best;
}

static int compare_starts(const void *first, const void *second)
{
  return WPL_COMPARE((*(const WplCollective *const *)first)->span.start,
                     (*(const WplCollective *const *)second)->span.start);
}

/* A pipeline's stages may share no collective. Their messages then show how far the second side's
 * clock is still ahead, if both ends of each are under way together. */
static int64_t find_lead(const WplJobMatches *matches, const Channel *channel)
{
  const char *hosts[] = {matches->logs[channel->ranks[0]]->host,
                         matches->logs[channel->ranks[1]]->host};
  WplHostClock first = matches->clocks[channel->ranks[0]];
  WplHostClock second = matches->clocks[channel->ranks[1]];
  WplClockLead lead;
  return hosts[0] && hosts[1] && !g_str_equal(hosts[0], hosts[1]) &&
                 (first.error < 0 || second.error < 0) &&
                 wpl_clock_lead(&(WplSeries){.items = channel->sides[1]},
                                &(WplSeries){.items = channel->sides[0]}, &lead)
             ? lead.lead - (second.lead - first.lead)
             : 0;
}

static void join_channel(const Visitor *visitor, const Channel *channel)
{
  if (channel->has_more_ranks || channel->ranks[0] == channel->ranks[1] ||
      !channel->sides[0]->len || !channel->sides[1]->len)
    return;
  for (int side = 0; side < 2; side++)
    g_ptr_array_sort(channel->sides[side], compare_starts);
  int64_t lead = find_lead(visitor->matches, channel);
  for (int side = 0; side < 2; side++, lead = -lead) {
    for (guint i = 0; i < channel->sides[side]->len; i++) {
      const WplCollective *own = channel->sides[side]->pdata[i];
      const WplCollective *other =
          find_other_end(visitor->matches, own, channel->sides[!side], lead);
      if (other)
        visit(visitor, own, other, lead,
              wpl_matched_call(visitor->matches, own)->direction != WPL_SENDS);
    }
  }
}

static void join_kernels(const Visitor *visitor)
{
  const WplJobMatches *matches = visitor->matches;
  g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GPtrArray) channels = g_ptr_array_new_with_free_func(free_channel);
  g_autoptr(GHashTable) members = find_members(matches);
  g_autoptr(GHashTable) met = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
  for (size_t i = 0; i < matches->n_logs; i++) {
    const WplCommLog *log = matches->logs[i];
    g_autofree GPtrArray **sides = g_new0(GPtrArray *, log->calls->len);
    for (guint k = 0; k < log->calls->len; k++) {
      const WplCommCall *call = &g_array_index(log->calls, WplCommCall, k);
      if (!call->communicator || call->on_host)
        continue;
      uint32_t rank = matches->first_windows[i], n_so_far = meet(met, call, rank)->n_seen;
      const Members *all = g_hash_table_lookup(members, call->communicator);
      int32_t self = call->self >= 0 ? call->self : guess_place(matches, all, call, n_so_far);
      sides[k] = find_side(by_name, channels, call, self, rank);
    }
    for (guint k = 0; k < log->collectives->len; k++) {
      WplCollective *each = wpl_collective_at(log, k);
      if (sides[each->call] && !each->is_unstarted && !each->is_unfinished)
        g_ptr_array_add(sides[each->call], each);
    }
  }
  for (guint i = 0; i < channels->len; i++)
    join_channel(visitor, channels->pdata[i]);
}

void wpl_message_pairs_visit(const WplJobMatches *matches, WplPairFunc function, void *user_data)
{
  Visitor visitor = {matches, function, user_data};
  join_numbered_messages(&visitor);
  join_kernels(&visitor);
}
