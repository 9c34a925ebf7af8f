#include "semantics/job/collectives.h"

#include "base/bisect.h"
#include "report/cursor.h"
#include "report/links.h"
#include "report/search.h"
#include "report/vocabulary.h"
#include "semantics/job/comm-facts.h"
#include "semantics/job/messages.h"
#include "semantics/lost-launches.h"

#define MPI_PREFIX "MPI_"

/* The ranges that describe a kernel lie close around its launch. */
#define MAX_RANGES_ASKED 4
/* A source describes its collectives or doesn't, so a lane's launches are followed only until this
 * many have told nothing and none has told anything. */
#define MAX_FRUITLESS_LAUNCHES 1024
/* A process that is killed loses the records of less than this. */
#define MIN_STUCK_NS 1000000000
#define MAX_GROUPED_CALLS 16384
#define EVENTS_BETWEEN_CHECKS 65536
#define EVENTS_NEAR_START 50000
#define N_RECENT_FACTS 128

struct WplCollectiveReader {
  WplReport *report;
  WplLabelSet *labels; /* those that are wanted */
  WplKindMask kinds;   /* of those */
};

typedef struct {
  WplArgsId args;
  WplLabelId label;
  WplCommFacts facts;
} RecentFacts;

/* A kernel that a group of several calls launched. */
typedef struct {
  uint64_t group;
  uint32_t collective;
  WplTrackId gpu;
} GroupedKernel;

typedef struct {
  WplReport *report;
  WplSpan span;
  size_t max_found, max_seen; /* on each lane */
  const WplProgress *progress;
  WplCommLog *log;
  WplLinks *links;
  GArray *ranges;            /* of WplFound */
  GHashTable *calls;         /* from a WplCommCall to its index */
  GHashTable *communicators; /* from an id to a WplCommCall that has its size and this rank */
  GHashTable *exchanges;     /* from a range's label to whether it starts an all-to-all */
  GArray *grouped;           /* of GroupedKernel */
  RecentFacts *recent;
} Reading;

static gboolean is_wanted(WplReport *report, WplLabelId id)
{
  WplKind kind = wpl_report_label(report, id)->kind;
  if (kind == WPL_KIND_KERNEL)
    return wpl_communicates(wpl_label_meaning(report, id));
  if (kind == WPL_KIND_LIBRARY)
    return wpl_label_meaning(report, id).operation != WPL_COMM_UNKNOWN;
  /* An operator only hands its collective on, to a kernel or to another thread. */
  return kind == WPL_KIND_NVTX && wpl_needs_all_ranks(wpl_label_meaning(report, id));
}

WplCollectiveReader *wpl_collective_reader_new(WplReport *report)
{
  WplCollectiveReader *reader = g_new(WplCollectiveReader, 1);
  *reader = (WplCollectiveReader){report, wpl_label_set_new(report)};
  for (WplLabelId id = 1; id <= wpl_report_n_labels(report); id++) {
    const WplLabel *label = wpl_report_label(report, id);
    if (label->base == id && is_wanted(report, id)) {
      wpl_label_set_add(reader->labels, id);
      reader->kinds |= WPL_KIND_BIT(label->kind);
    }
  }
  return reader;
}

void wpl_collective_reader_free(WplCollectiveReader *reader)
{
  wpl_label_set_unref(reader->labels);
  g_free(reader);
}

static WplCommFacts facts_of(Reading *reading, const WplEvent *event)
{
  RecentFacts *recent = &reading->recent[(event->args * 7 + event->label) % N_RECENT_FACTS];
  if (recent->args != event->args || recent->label != event->label) {
    g_autofree WplArgs *args = wpl_report_args(reading->report, event->args);
    const char *name = wpl_report_label(reading->report, event->label)->name;
    *recent =
        (RecentFacts){event->args, event->label, wpl_comm_facts_read(reading->log, name, args)};
  }
  return recent->facts;
}

/* NCCL launches the calls of a group in the range that ends it, which has no arguments. Those calls
 * come just before, perhaps in inner groups. */
static WplCommFacts facts_of_group(Reading *reading, const WplFound *end)
{
  WplCommGroup group = {WPL_NO_COMM_FACTS};
  WplEventRef ref = end->ref;
  WplEvent call;
  int depth = wpl_comm_group_nesting(wpl_report_label(reading->report, end->event.label)->name);
  for (int i = 0; depth > 0 && i < MAX_GROUPED_CALLS && ref.index-- > 0 &&
                  wpl_report_event(reading->report, ref, &call);
       i++) {
    depth += wpl_comm_group_nesting(wpl_report_label(reading->report, call.label)->name);
    WplCommFacts facts = facts_of(reading, &call);
    if (wpl_comm_facts_tell(&facts) && facts.call.operation && !wpl_comm_group_add(&group, &facts))
      return WPL_NO_COMM_FACTS;
  }
  if (depth > 0)
    group.common.call.bytes = -1;
  return group.common;
}

static gboolean is_nccls(const WplTrack *track)
{
  return track->type == WPL_TRACK_RANGES && g_str_equal(track->name, WPL_NCCL_DOMAIN);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
  hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
  return hash ^ hash >> 29;
}

static gboolean starts_all_to_all(Reading *reading, WplLabelId id)
{
  void *starts;
  if (!g_hash_table_lookup_extended(reading->exchanges, GUINT_TO_POINTER(id), NULL, &starts)) {
    const WplLabel *label = wpl_report_label(reading->report, id);
    starts = GINT_TO_POINTER(wpl_comm_operation_named(label->name) == WPL_COMM_ALL_TO_ALL &&
                             wpl_label_is_about_communication(label));
    g_hash_table_insert(reading->exchanges, GUINT_TO_POINTER(id), starts);
  }
  return starts != NULL;
}

/* Returns whether the ranges around a kernel's launch told anything new. `source` gets a number for
 * the one that told it. */
static gboolean ask_ranges(Reading *reading, const WplFound *launch, WplCommFacts *known,
                           uint64_t *source)
{
  WplReport *report = reading->report;
  GArray *ranges = g_array_set_size(reading->ranges, 0);
  wpl_links_ranges(reading->links, wpl_lane_track(report, launch->ref.lane)->thread,
                   (WplSpan){launch->event.start, launch->event.end}, WPL_KINDS_RANGE,
                   WPL_RANGES_OWN, ranges);
  gboolean is_news = FALSE, is_told = FALSE;
  for (guint i = 1; i <= MIN(ranges->len, MAX_RANGES_ASKED); i++) {
    const WplFound *range = &g_array_index(ranges, WplFound, ranges->len - i);
    WplCommCall *call = &known->call;
    if (!is_told) {
      WplCommFacts facts = facts_of(reading, &range->event);
      if (!wpl_comm_facts_tell(&facts) && is_nccls(wpl_lane_track(report, range->ref.lane)))
        facts = facts_of_group(reading, range);
      is_news |= wpl_comm_facts_complete(known, &facts);
      *source = facts.n_calls ? mix(range->ref.lane, range->ref.index) : *source;
      is_told = facts.call.communicator != NULL;
    }
    /* PyTorch makes an all-to-all of a message to each rank and one from each. */
    if (known->is_from_nccl && call->operation == WPL_COMM_POINT_TO_POINT && !call->direction &&
        starts_all_to_all(reading, range->event.label)) {
      call->operation = WPL_COMM_ALL_TO_ALL;
      call->peer = -1;
    }
  }
  return is_news;
}

/* Whether the ranges that are named for MPI's calls, on this lane, lie around recorded ones. */
static gboolean repeats_calls(const WplReport *report, WplLaneId lane)
{
  const WplTrack *track = wpl_lane_track(report, lane);
  if (track->type != WPL_TRACK_RANGES || !track->thread)
    return FALSE;
  WPL_FOR_CHILDREN_OF_TYPE (calls, report, track->thread, WPL_TRACK_LIBRARY)
    if (!*calls->name)
      return TRUE;
  return FALSE;
}

static guint hash_call(const void *data)
{
  const WplCommCall *call = data;
  return (guint)mix(mix(mix(GPOINTER_TO_SIZE(call->name), GPOINTER_TO_SIZE(call->communicator)),
                        (uint64_t)call->bytes),
                    (uint64_t)call->peer << 32 ^ (uint32_t)call->root ^ call->lane << 12);
}

static gboolean calls_are_equal(const void *first, const void *second)
{
  return memcmp(first, second, sizeof(WplCommCall)) == 0;
}

static uint32_t index_of_call(Reading *reading, const WplCommCall *call)
{
  void *index;
  if (!g_hash_table_lookup_extended(reading->calls, call, NULL, &index)) {
    index = GUINT_TO_POINTER(reading->log->calls->len);
    g_array_append_vals(reading->log->calls, call, 1);
    g_hash_table_insert(reading->calls, g_memdup2(call, sizeof *call), index);
  }
  return GPOINTER_TO_UINT(index);
}

static void add_collective(Reading *reading, WplEventRef ref, const WplEvent *event,
                           WplCommFacts facts)
{
  const WplLabel *label = wpl_report_label(reading->report, event->label);
  WplMeaning meaning = wpl_label_meaning(reading->report, event->label);
  WplCommCall *call = &facts.call;
  if (facts.is_from_nccl && !call->type && call->operation == meaning.operation)
    call->type = wpl_comm_log_text(reading->log, wpl_comm_kernel_type(label->name));
  meaning.operation = call->operation ? call->operation : meaning.operation;
  call->name = wpl_comm_log_text(reading->log, label->short_name);
  call->lane = ref.lane;
  call->track = wpl_report_lane(reading->report, ref.lane)->track;
  call->operation = meaning.operation;
  call->on_host = label->kind != WPL_KIND_KERNEL && !call->is_only_launched;
  call->is_nonblocking = (meaning.traits & WPL_TRAIT_NONBLOCKING) != 0;
  WplCollective collective = {
      .span = {event->start, event->end},
      /* PyTorch counts each rank's messages by themselves. */
      .sequence = call->operation == WPL_COMM_POINT_TO_POINT ? -1 : facts.sequence,
      .blocked = event->end - event->start,
      .call = index_of_call(reading, call),
      .index = (uint32_t)ref.index,
      .operation = call->operation,
      .needs_all = (uint8_t)wpl_needs_all_ranks(meaning),
      .is_unstarted = (event->flags & WPL_EVENT_UNSTARTED) != 0,
      .is_unfinished = (event->flags & WPL_EVENT_UNFINISHED) != 0,
  };
  g_array_append_val(reading->log->collectives, collective);
}

static void read_lane(Reading *reading, WplLaneId lane)
{
  WplReport *report = reading->report;
  size_t n_found = 0, n_seen = 0, n_asked = 0, n_fruitful = 0;
  gboolean may_repeat = repeats_calls(report, lane);
  g_auto(WplCursor) cursor = wpl_cursor_open(report, lane, reading->span);
  for (const WplEvent *event; n_found < reading->max_found && n_seen < reading->max_seen &&
                              (event = wpl_cursor_next(&cursor));) {
    if (++n_seen % EVENTS_BETWEEN_CHECKS == 0 && wpl_progress_is_cancelled(reading->progress))
      return;
    WplCommOperation operation = wpl_label_meaning(report, event->label).operation;
    if (!is_wanted(report, event->label))
      continue;
    const WplLabel *label = wpl_report_label(report, event->label);
    if (may_repeat && g_ascii_strncasecmp(label->name, MPI_PREFIX, strlen(MPI_PREFIX)) == 0)
      continue;
    gboolean is_kernel = label->kind == WPL_KIND_KERNEL;
    gboolean is_message = operation == WPL_COMM_POINT_TO_POINT || operation == WPL_COMM_REQUESTS;
    WplCommFacts facts = is_message && !is_kernel ? WPL_NO_COMM_FACTS : facts_of(reading, event);
    const WplTrack *track = wpl_lane_track(report, lane);
    WplFound launch;
    uint64_t source = mix(mix(track->process, event->correlation), (uint64_t)facts.captured_call);
    if (is_kernel && facts.sequence < 0 && !facts.captured_call &&
        (n_fruitful > 0 || n_asked++ < MAX_FRUITLESS_LAUNCHES))
      n_fruitful += wpl_links_launch(reading->links, lane, event, &launch) &&
                    ask_ranges(reading, &launch, &facts, &source);
    if (is_kernel && facts.n_calls > 1)
      g_array_append_vals(reading->grouped,
                          &(GroupedKernel){source, reading->log->collectives->len, track->gpu}, 1);
    add_collective(reading, wpl_cursor_ref(&cursor), event, facts);
    n_found++;
  }
}

static int compare_grouped(const void *first, const void *second)
{
  const GroupedKernel *a = first, *b = second;
  return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                              : (a->gpu > b->gpu) - (a->gpu < b->gpu);
}

/* The bytes of a group are those of all its kernels together. Where there is one on each of several
 * GPUs, those are ranks that made the same collective calls. */
static void share_out_groups(Reading *reading)
{
  g_array_sort(reading->grouped, compare_grouped);
  const GroupedKernel *all = (const GroupedKernel *)(void *)reading->grouped->data;
  for (guint first = 0, end = 0; first < reading->grouped->len; first = end) {
    gboolean shares_gpu = FALSE;
    for (end++; end < reading->grouped->len && all[end].group == all[first].group; end++)
      shares_gpu |= all[end].gpu == all[end - 1].gpu;
    for (guint i = first; end - first > 1 && i < end; i++) {
      WplCollective *each = wpl_collective_at(reading->log, all[i].collective);
      WplCommCall call = *wpl_collective_call(reading->log, each);
      call.bytes = shares_gpu || call.bytes < 0 || call.operation == WPL_COMM_POINT_TO_POINT
                       ? -1
                       : call.bytes / (end - first);
      each->call = index_of_call(reading, &call);
    }
  }
}

/* In an nsys export, only the ranges in which NCCL makes or ends a communicator say how many ranks
 * that has, and which of them this one is. */
static void read_communicators(Reading *reading, WplLaneId lane)
{
  g_auto(WplCursor) cursor = wpl_cursor_open(reading->report, lane, WPL_SPAN_ALL);
  for (const WplEvent *range; (range = wpl_cursor_next(&cursor));) {
    const char *name = wpl_report_label(reading->report, range->label)->name;
    if (!range->args || !wpl_comm_manages_communicator(name))
      continue;
    WplCommCall call = facts_of(reading, range).call;
    if (!call.communicator || !call.n_ranks)
      continue;
    /* Several ranks of one process have one id. */
    const WplCommCall *known = g_hash_table_lookup(reading->communicators, call.communicator);
    call.self = known && known->self != call.self ? -1 : call.self;
    g_hash_table_insert(reading->communicators, (char *)call.communicator,
                        g_memdup2(&call, sizeof call));
  }
}

/* CUPTI gives no record of a kernel that never ends. What remains is a launch without work, long
 * before the process's end, after which its communicator finished nothing. */
static void read_stuck_launches(Reading *reading, WplTrackId process)
{
  WplReport *report = reading->report;
  WplCommLog *log = reading->log;
  g_autoptr(GArray) lost = wpl_find_lost_launches(report, process);
  g_autoptr(GHashTable) lasts = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < log->collectives->len; i++)
    g_hash_table_insert(lasts,
                        (char *)wpl_collective_call(log, wpl_collective_at(log, i))->communicator,
                        GUINT_TO_POINTER(i));
  int64_t end = INT64_MIN;
  WPL_FOR_OWNED (track, report, process)
    end = track->n_events ? MAX(end, track->span.end) : end;
  for (guint i = 0; i < lost->len; i++) {
    const WplFound *launch = &g_array_index(lost, WplFound, i);
    int64_t time = launch->event.end;
    WplCommFacts facts = WPL_NO_COMM_FACTS;
    uint64_t source = 0;
    if (end - time < MIN_STUCK_NS || time < reading->span.start ||
        !ask_ranges(reading, launch, &facts, &source) || !facts.is_from_nccl)
      continue;
    void *index;
    if (g_hash_table_lookup_extended(lasts, facts.call.communicator, NULL, &index)) {
      const WplCollective *last = wpl_collective_at(log, GPOINTER_TO_UINT(index));
      if (facts.sequence >= 0 && last->sequence >= 0 ? last->sequence > facts.sequence
                                                     : last->span.start > time)
        continue;
    }
    facts.call.is_only_launched = TRUE;
    add_collective(
        reading, launch->ref,
        &(WplEvent){time, time, .label = launch->event.label, .flags = WPL_EVENT_UNFINISHED},
        facts);
  }
}

static int compare_starts(const void *first, const void *second)
{
  int64_t a = ((const WplCollective *)first)->span.start;
  int64_t b = ((const WplCollective *)second)->span.start;
  return (a > b) - (a < b);
}

/* `processes` is nullable. */
static WplCommLog *read_lanes(Reading reading, const GArray *lanes, const GArray *processes)
{
  g_autoptr(WplLinks) links = lanes->len ? wpl_links_new(reading.report) : NULL;
  reading.links = links;
  g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(WplFound));
  reading.ranges = ranges;
  g_autoptr(GHashTable) calls = g_hash_table_new_full(hash_call, calls_are_equal, g_free, NULL);
  reading.calls = calls;
  g_autoptr(GHashTable) communicators = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  reading.communicators = communicators;
  g_autoptr(GHashTable) exchanges = g_hash_table_new(NULL, NULL);
  reading.exchanges = exchanges;
  g_autoptr(GArray) grouped = g_array_new(FALSE, FALSE, sizeof(GroupedKernel));
  reading.grouped = grouped;
  g_autofree RecentFacts *recent = g_new0(RecentFacts, N_RECENT_FACTS);
  reading.recent = recent;
  gboolean has_nccl = FALSE;
  for (guint i = 0; i < lanes->len; i++) {
    WplLaneId lane = g_array_index(lanes, WplLaneId, i);
    has_nccl |= is_nccls(wpl_lane_track(reading.report, lane));
    if (is_nccls(wpl_lane_track(reading.report, lane)))
      read_communicators(&reading, lane);
    else
      read_lane(&reading, lane);
  }
  share_out_groups(&reading);
  g_array_sort(reading.log->collectives, compare_starts);
  if (processes && has_nccl && reading.span.end == INT64_MAX &&
      wpl_report_has_diagnostic(reading.report, WPL_DIAGNOSTIC_LOST_WORK)) {
    for (guint i = 0; i < processes->len; i++)
      read_stuck_launches(&reading, g_array_index(processes, WplTrackId, i));
    g_array_sort(reading.log->collectives, compare_starts);
  }
  for (guint i = 0; i < reading.log->calls->len; i++) {
    WplCommCall *call = &g_array_index(reading.log->calls, WplCommCall, i);
    const WplCommCall *making = g_hash_table_lookup(communicators, call->communicator);
    if (making) {
      call->n_ranks = MAX(call->n_ranks, making->n_ranks);
      call->self = making->self;
    }
  }
  return reading.log;
}

WplCommLog *wpl_collectives_read(WplCollectiveReader *reader, const WplRank *rank, WplSpan span,
                                 const WplProgress *progress)
{
  g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  for (guint i = 0; i < rank->lanes->len; i++) {
    WplLaneId lane = g_array_index(rank->lanes, WplLaneId, i);
    const WplTrack *track = wpl_lane_track(reader->report, lane);
    if (is_nccls(track) || (track->kinds & reader->kinds &&
                            wpl_search_count(&(WplSearch){reader->labels, &lane, 1, progress}) > 0))
      g_array_append_val(wanted, lane);
  }
  WplCommLog *log = wpl_comm_log_new();
  const char *size_text = wpl_part_info(rank->part, WPL_INFO_WORLD_SIZE);
  guint64 size = 0;
  if (size_text)
    g_ascii_string_to_unsigned(size_text, 10, 0, G_MAXINT32, &size, NULL);
  log->number = rank->number;
  log->host = wpl_comm_log_text(log, wpl_part_info(rank->part, WPL_INFO_HOST));
  log->world_size = (uint32_t)size;
  log->is_rest = rank->is_rest;
  return read_lanes((Reading){reader->report, span, SIZE_MAX, SIZE_MAX, progress, log}, wanted,
                    rank->processes);
}

WplCommLog *wpl_collectives_read_first(WplReport *report, const GArray *lanes, size_t count)
{
  return read_lanes(
      (Reading){report, WPL_SPAN_ALL, count, EVENTS_NEAR_START, NULL, wpl_comm_log_new()}, lanes,
      NULL);
}

static uint32_t find_call(const WplCommLog *log, const WplMessageCall *call)
{
  size_t n_all = log->collectives->len;
  size_t at =
      WPL_FIRST_WHERE(i, 0, n_all, wpl_collective_at(log, i)->span.start >= call->span.start);
  for (; at < n_all && wpl_collective_at(log, at)->span.start == call->span.start; at++)
    if (wpl_event_ref_equal(wpl_collective_ref(log, wpl_collective_at(log, at)), call->ref))
      return (uint32_t)at;
  return WPL_NO_COLLECTIVE;
}

/* The size is part of it, since calls that the collector missed put the numbers out of step. */
static uint64_t key_of(const WplMessageSide *side)
{
  const WplChannel *channel = &side->channel;
  uint64_t key = mix(mix(0, (uint64_t)channel->communicator), (uint32_t)channel->tag);
  key = mix(key, (uint64_t)channel->sender << 32 | (uint32_t)channel->receiver);
  key = mix(mix(key, (uint64_t)side->number), (uint64_t)side->bytes);
  return side->is_receive ? key | WPL_KEY_OF_RECEIVE : key & ~WPL_KEY_OF_RECEIVE;
}

void wpl_collectives_read_messages(WplReport *report, const WplRank *rank, WplSpan span,
                                   WplCommLog *log, const WplProgress *progress)
{
  gboolean has_any = FALSE;
  for (guint i = 0; i < log->calls->len; i++)
    has_any |= wpl_call_handles_messages(&g_array_index(log->calls, WplCommCall, i));
  for (guint i = 0; has_any && i < rank->processes->len; i++) {
    g_autoptr(GArray) sides = wpl_message_sides_read(
        report, g_array_index(rank->processes, WplTrackId, i), span, progress);
    for (guint k = 0; k < sides->len; k++) {
      const WplMessageSide *side = &g_array_index(sides, WplMessageSide, k);
      WplMessageKey key = {key_of(side), find_call(log, &side->calls.posting),
                           find_call(log, &side->calls.completing)};
      if (side->number >= 0 && !side->is_cancelled &&
          (key.posting != WPL_NO_COLLECTIVE || key.completing != WPL_NO_COLLECTIVE))
        g_array_append_val(log->messages, key);
    }
  }
}

GPtrArray *wpl_collectives_read_all(WplCollectiveReader *reader, const GArray *ranks, WplSpan span,
                                    const WplProgress *progress)
{
  GPtrArray *logs = g_ptr_array_new_with_free_func((GDestroyNotify)wpl_comm_log_free);
  for (guint i = 0; i < ranks->len; i++) {
    const WplRank *rank = &g_array_index(ranks, WplRank, i);
    g_ptr_array_add(logs, wpl_collectives_read(reader, rank, span, progress));
    wpl_collectives_read_messages(reader->report, rank, span, logs->pdata[i], progress);
  }
  return logs;
}
