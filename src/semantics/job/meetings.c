/* Measures each wait: in matched collectives, and at the two ends of messages. */
#include "base/bisect.h"
#include "semantics/job/waits-private.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static void add_matches(WplWaits *waits, const WplCommunicator *communicator, GArray *meetings)
{
  size_t n_ranks = communicator->n_ranks;
  for (guint at = 0; at < communicator->collectives->len; at += n_ranks) {
    const WplCollective *const *match =
        (const WplCollective **)communicator->collectives->pdata + at;
    const WplCollective *last = match[0];
    for (size_t i = 1; i < n_ranks; i++)
      if (wpl_collective_duration(match[i]) < wpl_collective_duration(last))
        last = match[i];
    gboolean has_wait = FALSE;
    for (size_t i = 0; i < n_ranks; i++) {
      int64_t wait = wpl_collective_duration(match[i]) - wpl_collective_duration(last);
      *wpl_wait_of(waits, match[i]) = wait;
      has_wait |= wait > 0;
    }
    WplMeeting meeting = {wpl_matched_span(waits->matches, last).start, last, communicator, match,
                          at ? match - n_ranks : NULL};
    if (has_wait)
      g_array_append_val(meetings, meeting);
  }
}

/* A call that completes several messages gets a meeting for each longer wait. `lead` is that of the
 * other's clock, beyond what the job's collectives show. */
static void add_message(WplWaits *waits, const WplCollective *own, const WplCollective *other,
                        int64_t lead, GArray *meetings)
{
  WplSpan span = wpl_matched_span(waits->matches, own);
  int64_t came = wpl_matched_span(waits->matches, other).start - lead;
  int64_t wait = came > span.start && came < span.end ? came - span.start : 0;
  int64_t *known = wpl_wait_of(waits, own);
  if (wait > MAX(0, *known))
    g_array_append_vals(meetings, &(WplMeeting){came, other, .waiter = own}, 1);
  *known = MAX(*known, wait);
}

typedef struct {
  uint64_t key;
  const WplCollective *posting, *completing;
} End;

static int compare_keys(const void *first, const void *second)
{
  return COMPARE(((const End *)first)->key, ((const End *)second)->key);
}

static void join_ends(WplWaits *waits, const End *own, const End *other, GArray *meetings)
{
  if (own->completing && other->posting && own->completing->rank != other->posting->rank &&
      !own->completing->is_unstarted && !other->posting->is_unstarted)
    add_message(waits, own->completing, other->posting, 0, meetings);
}

static void add_numbered_messages(WplWaits *waits, GArray *meetings)
{
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(End));
  for (size_t i = 0; i < waits->matches->n_logs; i++) {
    const WplCommLog *log = waits->matches->logs[i];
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
    while (last < all->len && ends[last].key == ends[first].key)
      last++;
    /* There are more than two if the logs are of two jobs. */
    if (last - first == 2) {
      join_ends(waits, &ends[first], &ends[first + 1], meetings);
      join_ends(waits, &ends[first + 1], &ends[first], meetings);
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

static char *name_place(const WplCommCall *call, int32_t place)
{
  return g_strdup_printf("%d %s", place, call->communicator);
}

/* The keys that a communicator was split off with are its ranks, if each peer is among them.
 * PyTorch and JAX choose them so. Returns the set of the ids for which that does not hold. */
static GHashTable *find_other_keys(const WplJobMatches *matches)
{
  g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GPtrArray) messages = g_ptr_array_new();
  for (size_t i = 0; i < matches->n_logs; i++) {
    for (guint k = 0; k < matches->logs[i]->calls->len; k++) {
      WplCommCall *call = &g_array_index(matches->logs[i]->calls, WplCommCall, k);
      if (call->operation != WPL_COMM_POINT_TO_POINT || !call->communicator)
        continue;
      g_hash_table_add(keys, name_place(call, call->self));
      if (call->self_is_key && call->peer >= 0)
        g_ptr_array_add(messages, call);
    }
  }
  GHashTable *ids = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < messages->len; i++) {
    const WplCommCall *call = messages->pdata[i];
    g_autofree char *peer = name_place(call, call->peer);
    if (!g_hash_table_contains(keys, peer))
      g_hash_table_add(ids, (char *)call->communicator);
  }
  return ids;
}

/* The rank's own place may be unknown. Among two, the peer's tells it; and among more, that guess
 * puts a third rank on the channel. */
static GPtrArray *find_side(GHashTable *by_name, GPtrArray *channels, GHashTable *other_keys,
                            const WplCommCall *call, uint32_t rank)
{
  int32_t self = call->self;
  if (call->self_is_key && call->communicator &&
      g_hash_table_contains(other_keys, call->communicator))
    self = -1;
  self = self < 0 && call->peer <= 1 ? 1 - call->peer : self;
  if (call->on_host || !call->communicator || call->peer < 0 || self < 0 || self == call->peer)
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
  return COMPARE((*(const WplCollective *const *)first)->span.start,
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

static void add_channel(WplWaits *waits, const Channel *channel, GArray *meetings)
{
  if (channel->has_more_ranks || channel->ranks[0] == channel->ranks[1] ||
      !channel->sides[0]->len || !channel->sides[1]->len)
    return;
  for (int side = 0; side < 2; side++)
    g_ptr_array_sort(channel->sides[side], compare_starts);
  int64_t lead = find_lead(waits->matches, channel);
  for (int side = 0; side < 2; side++, lead = -lead) {
    for (guint i = 0; i < channel->sides[side]->len; i++) {
      const WplCollective *own = channel->sides[side]->pdata[i];
      const WplCollective *other = find_other_end(waits->matches, own, channel->sides[!side], lead);
      if (other)
        add_message(waits, own, other, lead, meetings);
    }
  }
}

static void add_kernel_messages(WplWaits *waits, GArray *meetings)
{
  const WplJobMatches *matches = waits->matches;
  g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GPtrArray) channels = g_ptr_array_new_with_free_func(free_channel);
  g_autoptr(GHashTable) other_keys = find_other_keys(matches);
  for (size_t i = 0; i < matches->n_logs; i++) {
    const WplCommLog *log = matches->logs[i];
    g_autofree GPtrArray **sides = g_new(GPtrArray *, log->calls->len);
    for (guint k = 0; k < log->calls->len; k++)
      sides[k] = find_side(by_name, channels, other_keys,
                           &g_array_index(log->calls, WplCommCall, k), matches->first_windows[i]);
    for (guint k = 0; k < log->collectives->len; k++) {
      WplCollective *each = wpl_collective_at(log, k);
      if (sides[each->call] && !each->is_unstarted && !each->is_unfinished)
        g_ptr_array_add(sides[each->call], each);
    }
  }
  for (guint i = 0; i < channels->len; i++)
    add_channel(waits, channels->pdata[i], meetings);
}

/* A call waits for the last of its messages. */
static void drop_shorter_waits(const WplWaits *waits, GArray *meetings, guint n_kept)
{
  for (guint i = n_kept; i < meetings->len; i++) {
    const WplMeeting *each = &g_array_index(meetings, WplMeeting, i);
    if (each->time - wpl_matched_span(waits->matches, each->waiter).start ==
        *wpl_wait_of(waits, each->waiter))
      g_array_index(meetings, WplMeeting, n_kept++) = *each;
  }
  g_array_set_size(meetings, n_kept);
}

GArray *wpl_meetings_find(WplWaits *waits)
{
  const GArray *communicators = waits->matches->communicators;
  GArray *meetings = g_array_new(FALSE, FALSE, sizeof(WplMeeting));
  for (guint i = 0; i < communicators->len; i++)
    add_matches(waits, &g_array_index(communicators, WplCommunicator, i), meetings);
  guint n_matches = meetings->len;
  add_numbered_messages(waits, meetings);
  add_kernel_messages(waits, meetings);
  drop_shorter_waits(waits, meetings, n_matches);
  return meetings;
}
