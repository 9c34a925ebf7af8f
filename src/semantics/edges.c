#include "semantics/edges.h"

#include "report/cursor.h"
#include "report/vocabulary.h"

/* Of the work that other threads launch during a wait, so much is looked past on each stream. */
#define MAX_LATER_LAUNCHES 4096

/* CUDA copies up to this much pageable memory to the GPU as a part of the command. */
#define MAX_INLINE_COPY_BYTES 65536

/* The GIL is taken within so many frames of the OS call. */
#define GIL_SEARCH_DEPTH 6

WplAwaited wpl_edge_awaited(const WplTrack *track, const WplArgs *args)
{
  int64_t record = wpl_args_int(args, WPL_ARG_AWAITED_RECORD, 0);
  return (WplAwaited){track->gpu, wpl_args_int(args, WPL_ARG_STREAM, -1),
                      wpl_args_int(args, WPL_ARG_AWAITED_STREAM, -1), MAX(record, 0)};
}

gboolean wpl_edge_copy_blocks(WplMeaning call, const WplLabel *label, const WplEvent *copy,
                              const WplArgs *args)
{
  gboolean to_host =
      label->variant == WPL_COPY_DEVICE_TO_HOST || label->variant == WPL_COPY_ARRAY_TO_HOST;
  if (!to_host && label->variant != WPL_COPY_HOST_TO_DEVICE &&
      label->variant != WPL_COPY_HOST_TO_ARRAY)
    return FALSE;
  const char *memory =
      wpl_args_text(args, to_host ? WPL_ARG_DESTINATION_MEMORY : WPL_ARG_SOURCE_MEMORY, "");
  return call.behaviour == WPL_DOES_BLOCKING_COPY ||
         (call.behaviour == WPL_DOES_ASYNC_COPY && g_str_equal(memory, WPL_MEMORY_PAGEABLE) &&
          (to_host || copy->amount > MAX_INLINE_COPY_BYTES));
}

gboolean wpl_edge_allocation_waits(const WplLabel *call)
{
  return (strstr(call->name, "Free") || strstr(call->name, "HostUnregister")) &&
         !strstr(call->name, "Async");
}

/* PyTorch names its loader's processes, and the thread that pins their batches. */
static gboolean has_loader_child(const WplReport *report, WplTrackId parent, const WplPart *part)
{
  WPL_FOR_CHILDREN (track, report, parent)
    if (track->name && g_str_has_prefix(track->name, "pt_data_") &&
        wpl_report_track_part(report, track->id) == part)
      return TRUE;
  return FALSE;
}

gboolean wpl_edge_awaits_workers(WplLinks *links, WplCodeLines *lines, WplTrackId thread,
                                 const WplEvent *call)
{
  WplReport *report = wpl_links_report(links);
  if (wpl_label_meaning(report, call->label).behaviour != WPL_DOES_WAIT)
    return FALSE;
  g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(WplFound));
  wpl_links_ranges(links, thread, (WplSpan){call->start, call->end}, WPL_KINDS_RANGE, 0, ranges);
  for (guint i = 0; i < ranges->len; i++)
    if (wpl_label_meaning(report, g_array_index(ranges, WplFound, i).event.label).behaviour ==
        WPL_DOES_FETCH_INPUT)
      return TRUE;
  if (wpl_innermost_python(lines, call->stack))
    return (wpl_stack_handovers(lines, call->stack, NULL) & WPL_HANDOVER_LOADER) != 0;
  /* Python's locks are semaphores, and it polls the pipes of other processes. */
  const char *name = wpl_report_label(report, call->label)->name;
  const WplPart *part = wpl_report_track_part(report, thread);
  return (g_str_has_prefix(name, "sem_") || g_str_equal(name, "poll")) &&
         (has_loader_child(report, wpl_report_track(report, thread)->process, part) ||
          has_loader_child(report, 0, part));
}

gboolean wpl_edge_range_awaits_workers(WplReport *report, WplLabelId range)
{
  return wpl_label_meaning(report, range).behaviour == WPL_DOES_FETCH_INPUT &&
         strstr(wpl_report_label(report, range)->name, "MultiProcessing");
}

/* Python builds its conditions, events, queues and joins on its locks. Those wait in its own
 * threading.py, or in the native SimpleQueue. */
gboolean wpl_edge_awaits_python_lock(WplReport *report, WplStackId id)
{
  gboolean takes_lock = FALSE;
  for (; id; id = wpl_report_frame(report, id)->caller) {
    const WplFrame *frame = wpl_report_frame(report, id);
    if (frame->kind == WPL_FRAME_PYTHON)
      return takes_lock && (!g_str_has_suffix(frame->module, "/threading.py") ||
                            g_str_has_suffix(frame->function, "__enter__"));
    if (strstr(frame->module, "/_queue.") || g_str_has_prefix(frame->function, "_queue_"))
      return FALSE;
    takes_lock |= g_str_has_prefix(frame->function, "PyThread_acquire_lock") ||
                  g_str_has_suffix(frame->function, "PyMutex_LockTimed");
  }
  return FALSE;
}

gboolean wpl_edge_awaits_lock(WplReport *report, const WplEvent *call)
{
  WplStackId id = call->stack;
  for (int depth = 0; id && depth < GIL_SEARCH_DEPTH; depth++) {
    if (wpl_frame_meaning(report, id).traits & WPL_TRAIT_TAKES_GIL)
      return TRUE;
    id = wpl_report_frame(report, id)->caller;
  }
  return wpl_label_meaning(report, call->label).behaviour == WPL_DOES_LOCK ||
         wpl_edge_awaits_python_lock(report, call->stack);
}

/* The first event with that id on the process's tracks of that type. */
static gboolean find_correlated(WplLinks *links, WplTrackId process, WplTrackType type,
                                uint64_t correlation, WplFound *found)
{
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(WplFound));
  WPL_FOR_OWNED (track, wpl_links_report(links), process)
    for (uint32_t depth = 0; correlation && track->type == type && depth < track->n_lanes;
         depth++) {
      wpl_links_correlated(links, track->first_lane + depth, correlation, all);
      if (all->len) {
        *found = g_array_index(all, WplFound, 0);
        return TRUE;
      }
    }
  return FALSE;
}

/* What a call waits for; 0 and -1 stand for any. */
typedef struct {
  WplTrackId gpu;
  int64_t stream;
  int64_t launched_by;
} Scope;

/* From the driver's record of the call. An event may be any GPU's. */
static Scope find_scope(WplLinks *links, WplTrackId process, const WplEvent *call, WplTraits traits)
{
  WplReport *report = wpl_links_report(links);
  WplFound sync, record;
  if (!find_correlated(links, process, WPL_TRACK_SYNC, call->correlation, &sync))
    return (Scope){0, -1, call->start};
  g_autofree WplArgs *args = wpl_report_args(report, sync.event.args);
  WplAwaited awaited = wpl_edge_awaited(wpl_lane_track(report, sync.ref.lane), args);
  if (!(traits & WPL_TRAIT_ON_EVENT))
    return (Scope){awaited.gpu, traits & WPL_TRAIT_ON_STREAM ? awaited.stream : -1, call->start};
  gboolean has_record = find_correlated(links, process, WPL_TRACK_API, awaited.record, &record);
  return (Scope){0, awaited.event_stream, has_record ? record.event.start : call->start};
}

static gboolean find_last(WplLinks *links, WplLaneId lane, WplSpan span, int64_t launched_by,
                          WplFound *last)
{
  WplReport *report = wpl_links_report(links);
  g_auto(WplCursor) cursor = wpl_cursor_open(report, lane, WPL_SPAN_ALL);
  wpl_cursor_seek_time(&cursor, span.end);
  last->ref = wpl_cursor_ref(&cursor);
  for (int step = 0; step < MAX_LATER_LAUNCHES; step++, last->ref.index--) {
    if (!wpl_report_event(report, last->ref, &last->event) || last->event.end <= span.start)
      return FALSE;
    WplFound launch;
    if (!wpl_links_launch(links, lane, &last->event, &launch) || launch.event.start <= launched_by)
      return TRUE;
  }
  return FALSE;
}

gboolean wpl_edge_synchronization(WplLinks *links, WplLaneId lane, const WplEvent *call,
                                  WplFound *work)
{
  WplReport *report = wpl_links_report(links);
  WplMeaning meaning = wpl_label_meaning(report, call->label);
  work->ref = (WplEventRef){0};
  if (meaning.behaviour != WPL_DOES_SYNC)
    return FALSE;
  WplTrackId process = wpl_report_track(report, wpl_report_lane(report, lane)->track)->process;
  Scope awaited = find_scope(links, process, call, meaning.traits);
  WPL_FOR_OWNED (stream, report, process) {
    if (stream->type != WPL_TRACK_STREAM || (awaited.gpu && stream->gpu != awaited.gpu) ||
        (awaited.stream >= 0 && stream->stream != awaited.stream))
      continue;
    WplFound last;
    for (WplLaneId each = stream->first_lane; each < stream->first_lane + stream->n_lanes; each++)
      if (find_last(links, each, (WplSpan){call->start, call->end}, awaited.launched_by, &last) &&
          (!work->ref.lane || last.event.end > work->event.end))
        *work = last;
  }
  return work->ref.lane != 0;
}

WplTrackId wpl_edge_lock_holder(const WplReport *report, WplTrackId process, const WplArgs *args)
{
  int64_t tid = wpl_args_int(args, WPL_ARG_HOLDER, -1);
  if (tid >= 0 && process)
    WPL_FOR_CHILDREN (thread, report, process)
      if (thread->type == WPL_TRACK_THREAD && thread->tid == tid)
        return thread->id;
  return 0;
}
