#include "semantics/job/messages.h"

#include "base/compare.h"
#include "base/parallel.h"
#include "report/cursor.h"

#define EVENTS_BETWEEN_CHECKS 65536

WplMpiCallKind wpl_mpi_call_kind(WplMeaning meaning, const WplArgs *args)
{
  if (meaning.operation == WPL_COMM_REQUESTS)
    return WPL_MPI_CALL_START_OR_WAIT;
  if (wpl_args_find(args, WPL_ARG_REMOTE_RANK))
    return WPL_MPI_CALL_POINT_TO_POINT;
  /* A send to MPI_PROC_NULL has no arguments, and a collective among neighbours has some. */
  return meaning.operation == WPL_COMM_UNKNOWN ||
                 (meaning.operation == WPL_COMM_POINT_TO_POINT && args->n_items == 0)
             ? WPL_MPI_CALL_OTHER
             : WPL_MPI_CALL_COLLECTIVE;
}

typedef WplMessageSide End;

typedef struct {
  WplReport *report;
  WplProgress progress;
  GArray *processes; /* of WplTrackId */
  GPtrArray *ends;   /* for each, an array of End */
} Search;

/* Of one process. */
typedef struct {
  WplReport *report;
  GArray *ends;
  GHashTable *pending;    /* from a request's number to 1 + its index in `ends` */
  GHashTable *last_calls; /* from a thread to its WplMessageCall */
} Reading;

static int32_t read_int32(const WplArgs *args, const char *key)
{
  int64_t value = wpl_args_int(args, key, WPL_MPI_ANY);
  return value >= 0 && value <= INT32_MAX ? (int32_t)value : WPL_MPI_ANY;
}

static int64_t read_number(const WplArgs *args, const char *key)
{
  int64_t number = wpl_args_int(args, key, -1);
  return number >= 0 && number <= WPL_MAX_TIME ? number : -1;
}

/* With `is_second`, it is the receive of a call that also sends. */
static End read_end(const WplArgs *args, gboolean is_second)
{
  gboolean receives = is_second || !wpl_args_find(args, WPL_ARG_MPI_SEND_NUMBER);
  int32_t own = read_int32(args, WPL_ARG_MPI_WORLD_RANK);
  int32_t peer =
      read_int32(args, is_second ? WPL_ARG_MPI_SOURCE_WORLD_RANK : WPL_ARG_MPI_REMOTE_WORLD_RANK);
  return (End){
      {wpl_args_int(args, WPL_ARG_MPI_COMMUNICATOR, 0), receives ? peer : own,
       receives ? own : peer,
       read_int32(args, is_second ? WPL_ARG_MPI_RECEIVED_TAG : WPL_ARG_MESSAGE_TAG)},
      .is_receive = receives,
      .number = read_number(args, receives ? WPL_ARG_MPI_RECEIVE_NUMBER : WPL_ARG_MPI_SEND_NUMBER),
      .request = wpl_args_int(args, WPL_ARG_MPI_REQUEST, 0),
      .bytes = wpl_args_int(args, is_second ? WPL_ARG_RECEIVED_BYTES : WPL_ARG_MESSAGE_BYTES, -1),
  };
}

/* A request is told of when it is posted, and again when it completes. */
static void add_end(Reading *reading, End end, gboolean is_complete)
{
  if (!end.channel.communicator || (end.number < 0 && !end.request))
    return;
  /* Until then, it is the room that was offered. */
  end.bytes = end.is_receive && !is_complete ? -1 : end.bytes;
  void *key = GSIZE_TO_POINTER(end.request);
  guint place = end.request ? GPOINTER_TO_UINT(g_hash_table_lookup(reading->pending, key)) : 0;
  if (place) {
    End *earlier = &g_array_index(reading->ends, End, place - 1);
    end.calls.posting = earlier->calls.posting;
    *earlier = end;
  } else {
    place = g_array_append_val(reading->ends, end)->len;
  }
  if (end.request && is_complete)
    g_hash_table_remove(reading->pending, key);
  else if (end.request)
    g_hash_table_insert(reading->pending, key, GUINT_TO_POINTER(place));
}

static void read_call(Reading *reading, const WplEvent *event, WplMessageCall call)
{
  WplMeaning meaning = wpl_label_meaning(reading->report, event->label);
  if (meaning.operation != WPL_COMM_POINT_TO_POINT)
    return;
  g_autofree WplArgs *args = wpl_report_args(reading->report, event->args);
  if (!wpl_args_find(args, WPL_ARG_MPI_WORLD_RANK))
    return;
  int n_ends = wpl_args_find(args, WPL_ARG_MPI_SOURCE_RANK) ? 2 : 1;
  for (int i = 0; i < n_ends; i++) {
    End end = read_end(args, i > 0);
    end.request = i + 1 < n_ends ? 0 : end.request;
    gboolean is_complete =
        end.is_receive ? end.number >= 0 : !end.request && !(event->flags & WPL_EVENT_UNFINISHED);
    end.calls.posting = call;
    if (is_complete)
      end.calls.completing = call;
    add_end(reading, end, is_complete);
  }
}

static void read_mark(Reading *reading, const WplEvent *mark, WplMessageCall call)
{
  g_autofree WplArgs *args = wpl_report_args(reading->report, mark->args);
  if (!wpl_args_find(args, WPL_ARG_MPI_WORLD_RANK))
    return;
  const char *name = wpl_report_label(reading->report, mark->label)->name;
  gboolean is_start = g_str_equal(name, WPL_MPI_STARTED);
  End end = read_end(args, FALSE);
  end.is_cancelled = g_str_equal(name, WPL_MPI_CANCELLED);
  *(is_start ? &end.calls.posting : &end.calls.completing) = call;
  add_end(reading, end, !is_start);
}

static void read_event(Reading *reading, const WplEvent *event, WplEventRef ref)
{
  const WplTrack *track = wpl_lane_track(reading->report, ref.lane);
  void *key = GUINT_TO_POINTER(track->thread);
  WplMessageCall *last = g_hash_table_lookup(reading->last_calls, key);
  if (!last)
    g_hash_table_insert(reading->last_calls, key, last = g_new0(WplMessageCall, 1));
  WplMessageCall own = {ref, {event->start, event->end}};
  if (track->type == WPL_TRACK_LIBRARY)
    read_call(reading, event, *last = own);
  else /* A mark stands for its call, if that is lost. */
    read_mark(reading, event, last->ref.lane && last->span.end == event->start ? *last : own);
}

static GArray *find_lanes(WplReport *report, WplTrackId process)
{
  GArray *lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  WPL_FOR_CHILDREN_OF_TYPE (thread, report, process, WPL_TRACK_THREAD) {
    WPL_FOR_CHILDREN (track, report, thread->id) {
      if (track->type == WPL_TRACK_LIBRARY
              ? !*track->name
              : track->type == WPL_TRACK_SLICES && g_str_equal(track->name, WPL_MPI_REQUEST_DOMAIN))
        wpl_report_collect_lanes(report, track->id, WPL_KINDS_ALL, lanes);
    }
  }
  return lanes;
}

static int compare_channels(const WplChannel *a, const WplChannel *b)
{
  int order = WPL_COMPARE(a->communicator, b->communicator);
  order = order ? order : WPL_COMPARE(a->sender, b->sender);
  order = order ? order : WPL_COMPARE(a->receiver, b->receiver);
  return order ? order : WPL_COMPARE(a->tag, b->tag);
}

static int compare_queues(const End *a, const End *b)
{
  int order = compare_channels(&a->channel, &b->channel);
  return order ? order : WPL_COMPARE(!!a->is_receive, !!b->is_receive);
}

/* One whose posting is not in the report was posted before the capture began. */
static int64_t posting_time(const End *end)
{
  return end->calls.posting.ref.lane ? end->calls.posting.span.start : INT64_MIN;
}

static int compare_postings(const void *first, const void *second)
{
  const End *a = first, *b = second;
  int order = compare_queues(a, b);
  order = order ? order : WPL_COMPARE(posting_time(a), posting_time(b));
  return order ? order : WPL_COMPARE(a->request, b->request);
}

/* When the first receive was posted that has a wildcard, never completed, and may have taken a
 * message of this channel. `wildcards` holds End, by queue. */
static int64_t find_first_doubt(GTree *wildcards, const End *end)
{
  int64_t first = INT64_MAX;
  for (int any = 1; any <= 3; any++) {
    End wanted = *end;
    wanted.channel.sender = any & 1 ? WPL_MPI_ANY : end->channel.sender;
    wanted.channel.tag = any & 2 ? WPL_MPI_ANY : end->channel.tag;
    const End *wildcard = g_tree_lookup(wildcards, &wanted);
    first = wildcard ? MIN(first, posting_time(wildcard)) : first;
  }
  return first;
}

/* Receives are numbered as they complete, but get their messages in the order of posting. One that
 * never completed has still taken its message, if a later one got any. */
static void renumber_receives(End *first, const End *last, int64_t first_doubt, GArray *numbers)
{
  g_array_set_size(numbers, 0);
  for (const End *end = first; end < last; end++)
    if (end->number >= 0)
      g_array_append_val(numbers, end->number);
  g_array_sort(numbers, wpl_compare_int64);
  guint n_numbered = 0, n_uncounted = 0;
  for (End *end = first; end < last; end++) {
    if (end->number < 0)
      n_uncounted += !end->is_cancelled;
    else if (posting_time(end) < first_doubt)
      end->number = g_array_index(numbers, int64_t, n_numbered++) + n_uncounted;
    else
      end->number = -1;
  }
}

static void renumber_sends(End *first, const End *last)
{
  int64_t n_cancelled = 0;
  for (End *end = first; end < last; end++) {
    end->number = MAX(-1, end->number - n_cancelled);
    n_cancelled += !!end->is_cancelled;
  }
}

/* What two threads post at the same time has no order that can be seen from outside. */
static void doubt_races(const WplReport *report, End *first, const End *last)
{
  End *longest = NULL;
  for (End *end = first; end < last; end++) {
    const WplMessageCall *own = &end->calls.posting;
    if (!own->ref.lane)
      continue;
    const WplMessageCall *other = longest ? &longest->calls.posting : NULL;
    if (other && own->span.start < other->span.end &&
        wpl_lane_track(report, own->ref.lane) != wpl_lane_track(report, other->ref.lane))
      end->number = longest->number = -1;
    if (!other || own->span.end > other->span.end)
      longest = end;
  }
}

static void renumber(const WplReport *report, GArray *ends)
{
  if (ends->len == 0)
    return;
  g_array_sort(ends, compare_postings);
  End *all = &g_array_index(ends, End, 0), *stop = all + ends->len;
  g_autoptr(GTree) wildcards = g_tree_new((GCompareFunc)compare_queues);
  for (End *end = all; end < stop; end++)
    if (end->is_receive && !end->is_cancelled &&
        (end->channel.sender == WPL_MPI_ANY || end->channel.tag == WPL_MPI_ANY) &&
        !g_tree_lookup(wildcards, end))
      g_tree_insert(wildcards, end, end);
  g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
  for (End *first = all, *last = all; first < stop; first = last) {
    while (last < stop && compare_queues(first, last) == 0)
      last++;
    if (first->is_receive)
      renumber_receives(first, last, find_first_doubt(wildcards, first), numbers);
    else
      renumber_sends(first, last);
    doubt_races(report, first, last);
  }
}

GArray *wpl_message_sides_read(WplReport *report, WplTrackId process, WplSpan span,
                               const WplProgress *progress)
{
  g_autoptr(GArray) lanes = find_lanes(report, process);
  g_autoptr(GHashTable) pending = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) last_calls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  Reading reading = {report, g_array_new(FALSE, FALSE, sizeof(End)), pending, last_calls};
  if (lanes->len == 0)
    return reading.ends;
  g_autoptr(WplMerge) merge =
      wpl_merge_new(report, (const WplLaneId *)lanes->data, lanes->len, span);
  WplEventRef ref;
  size_t n_seen = 0;
  for (const WplEvent *event; (event = wpl_merge_next(merge, &ref));) {
    if (++n_seen % EVENTS_BETWEEN_CHECKS == 0 && wpl_progress_is_cancelled(progress))
      break;
    read_event(&reading, event, ref);
  }
  renumber(report, reading.ends);
  return reading.ends;
}

static void read_process(size_t index, unsigned worker, void *user_data)
{
  const Search *search = user_data;
  search->ends->pdata[index] =
      wpl_message_sides_read(search->report, g_array_index(search->processes, WplTrackId, index),
                             WPL_SPAN_ALL, &search->progress);
}

static int compare_identities(const End *a, const End *b)
{
  int order = compare_channels(&a->channel, &b->channel);
  return order ? order : WPL_COMPARE(a->number, b->number);
}

/* For an array of pointers. */
static int compare_for_joining(const void *first, const void *second)
{
  const End *a = *(const End *const *)first, *b = *(const End *const *)second;
  int order = compare_identities(a, b);
  return order ? order : WPL_COMPARE(!!a->is_receive, !!b->is_receive);
}

static void widen(WplSpan *span, const WplMessageCall *call)
{
  if (call->ref.lane)
    *span = (WplSpan){MIN(span->start, call->span.start), MAX(span->end, call->span.end)};
}

static void add_message(GArray *messages, const End *send, const End *receive)
{
  const End *either = send ? send : receive;
  WplMessage message = {either->channel, either->bytes, {INT64_MAX, INT64_MIN}};
  if (send)
    message.send = send->calls;
  if (receive)
    message.receive = receive->calls;
  widen(&message.span, &message.send.posting);
  widen(&message.span, &message.send.completing);
  widen(&message.span, &message.receive.posting);
  widen(&message.span, &message.receive.completing);
  g_array_append_val(messages, message);
}

/* Calls that the collector did not see would put the numbers out of step. */
static gboolean can_be_one(const WplReport *report, const End *send, const End *receive)
{
  if (send->is_receive || !receive->is_receive || send->number < 0 ||
      (receive->bytes >= 0 && receive->bytes != send->bytes))
    return FALSE;
  const WplMessageCall *first = &send->calls.posting, *last = &receive->calls.completing;
  return !first->ref.lane || !last->ref.lane || first->span.start <= last->span.end ||
         wpl_report_track_part(report, wpl_lane_track(report, first->ref.lane)->id) !=
             wpl_report_track_part(report, wpl_lane_track(report, last->ref.lane)->id);
}

static int compare_starts(const void *first, const void *second)
{
  return WPL_COMPARE(((const WplMessage *)first)->span.start,
                     ((const WplMessage *)second)->span.start);
}

static GArray *join(const Search *search)
{
  g_autoptr(GPtrArray) sorted = g_ptr_array_new();
  for (guint i = 0; i < search->ends->len; i++) {
    const GArray *own = search->ends->pdata[i];
    for (guint j = 0; j < own->len; j++)
      if (!g_array_index(own, End, j).is_cancelled)
        g_ptr_array_add(sorted, &g_array_index(own, End, j));
  }
  g_ptr_array_sort(sorted, compare_for_joining);
  const End *const *ends = (const End *const *)sorted->pdata;
  GArray *messages = g_array_new(FALSE, FALSE, sizeof(WplMessage));
  for (guint first = 0, last = 0; first < sorted->len; first = last) {
    while (last < sorted->len && compare_identities(ends[first], ends[last]) == 0)
      last++;
    /* There are more than two if the report holds two jobs. */
    if (last - first == 2 && can_be_one(search->report, ends[first], ends[first + 1]))
      add_message(messages, ends[first], ends[first + 1]);
    else
      for (guint i = first; i < last; i++)
        add_message(messages, ends[i]->is_receive ? NULL : ends[i],
                    ends[i]->is_receive ? ends[i] : NULL);
  }
  g_array_sort(messages, compare_starts);
  return messages;
}

GArray *wpl_messages_find(WplReport *report, const WplProgress *progress)
{
  g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(WplTrackId));
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(report); id++)
    if (wpl_report_track(report, id)->type == WPL_TRACK_PROCESS)
      g_array_append_val(processes, id);
  g_autoptr(GPtrArray) ends = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  g_ptr_array_set_size(ends, (int)processes->len);
  Search search = {report, wpl_progress_silenced(progress), processes, ends};
  wpl_parallel_run(processes->len, read_process, &search);
  return wpl_progress_is_cancelled(progress) ? NULL : join(&search);
}
