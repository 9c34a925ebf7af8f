/* Chrome trace JSON. Each process, GPU and group at the top becomes a "process", and each track a
 * "thread". Viewers drop slices that overlap without nesting, so those go to further threads. */
#include "formats/chrome/own.h"
#include "formats/export-context.h"
#include "report/links.h"
#include "report/vocabulary.h"
#include "semantics/job/clocks.h"
#include "table/digits.h"

/* Above every Linux tid, and so above every pid that is kept. */
#define FIRST_TID 10000000
#define NS_PER_US 1000
#define ROWS_TRIED 32

typedef struct {
  int64_t tid;
  GArray *ends; /* of int64_t: of the slices that are open, outermost first */
} Row;

typedef struct {
  WplExportJob *job;
  WplReport *report;
  WplTextOutput *output;
  GString *text;
  WplJson *json;
  gboolean list_is_empty;
  int64_t *pids; /* by track */
  GArray *rows;  /* of the track that is being written */
  guint turn;
  int64_t next_tid;
  WplLinks *links;
  WplExportContext *context;
  int64_t n_launches;
} Chrome;

static void put_int_unless(Chrome *chrome, const char *key, int64_t value, int64_t usual)
{
  if (value != usual)
    wpl_json_int(chrome->json, key, value);
}

static void put_text_unless(Chrome *chrome, const char *key, const char *value, const char *usual)
{
  if (!g_str_equal(value, usual))
    wpl_json_text(chrome->json, key, value);
}

static void put_time(Chrome *chrome, const char *key, int64_t ns)
{
  gboolean is_whole = ns % NS_PER_US == 0;
  wpl_json_number(chrome->json, key, wpl_digits_of_scaled(ns, 3, is_whole ? 0 : 3).text);
}

static void open_list(Chrome *chrome, const char *opening)
{
  g_string_append(chrome->text, opening);
  chrome->list_is_empty = TRUE;
}

/* Each item is a document of its own, on a line of its own. */
static void open_item(Chrome *chrome, WplStackId key)
{
  wpl_text_output_drain(chrome->output);
  g_string_append(chrome->text, chrome->list_is_empty ? "\n" : ",\n");
  chrome->list_is_empty = FALSE;
  if (key)
    g_string_append_printf(chrome->text, "\"%u\":", key);
  wpl_json_restart(chrome->json);
  wpl_json_begin_object(chrome->json, NULL);
}

static void open_event(Chrome *chrome, const char *phase, const char *name, WplTrackId track,
                       int64_t tid)
{
  open_item(chrome, 0);
  wpl_json_text(chrome->json, "ph", phase);
  wpl_json_text(chrome->json, "name", name);
  wpl_json_int(chrome->json, "pid", chrome->pids[track]);
  wpl_json_int(chrome->json, "tid", tid);
}

static void write_track_list(Chrome *chrome)
{
  open_list(chrome, "\"warplineTracks\":[");
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(chrome->report); id++) {
    const WplTrack *track = wpl_report_track(chrome->report, id);
    open_item(chrome, 0);
    wpl_json_int(chrome->json, "id", id);
    wpl_json_text(chrome->json, "type", wpl_track_types[track->type].name);
    put_int_unless(chrome, "parent", track->parent, 0);
    put_int_unless(chrome, "process", track->process, 0);
    put_text_unless(chrome, "name", track->name, "");
    put_text_unless(chrome, "unit", track->unit, "");
    put_int_unless(chrome, "pid", track->pid, -1);
    put_int_unless(chrome, "tid", track->tid, -1);
    put_int_unless(chrome, "device", track->device, -1);
    put_int_unless(chrome, "context", track->context, -1);
    put_int_unless(chrome, "stream", track->stream, -1);
    if (track->args) {
      wpl_json_begin_object(chrome->json, "args");
      wpl_json_args(chrome->json, chrome->report, track->args);
      wpl_json_end_object(chrome->json);
    }
    wpl_json_end_object(chrome->json);
  }
  g_string_append(chrome->text, "],\n");
}

static void write_frames(Chrome *chrome)
{
  open_list(chrome, "\"stackFrames\":{");
  for (WplStackId id = 1; id <= wpl_report_n_frames(chrome->report); id++) {
    const WplFrame *frame = wpl_report_frame(chrome->report, id);
    open_item(chrome, id);
    wpl_json_text(chrome->json, "name", frame->function);
    wpl_json_text(chrome->json, "category", frame->module);
    put_int_unless(chrome, "parent", frame->caller, 0);
    if (!g_str_equal(frame->file, frame->module))
      wpl_json_text(chrome->json, "file", frame->file);
    put_int_unless(chrome, "line", frame->line, 0);
    put_int_unless(chrome, "kind", frame->kind, WPL_FRAME_NATIVE);
    wpl_json_end_object(chrome->json);
  }
  g_string_append(chrome->text, "},\n");
}

/* As in "python3 1990: api". */
static void append_title(GString *title, WplReport *report, const WplTrack *track)
{
  if (track->parent && wpl_report_track(report, track->parent)->parent) {
    append_title(title, report, wpl_report_track(report, track->parent));
    g_string_append(title, ": ");
  }
  int64_t rank = wpl_track_rank(report, track);
  if (rank >= 0)
    g_string_append_printf(title, "rank %" G_GINT64_FORMAT " ", rank);
  if (track->type == WPL_TRACK_GPU)
    g_string_append_printf(title, "GPU %" G_GINT64_FORMAT "%s", track->device,
                           *track->name ? " " : "");
  else if (track->type == WPL_TRACK_STREAM)
    g_string_append_printf(title, "stream %" G_GINT64_FORMAT "%s", track->stream,
                           *track->name ? " " : "");
  else if (!*track->name)
    g_string_append(title, wpl_track_types[track->type].name);
  g_string_append(title, track->name);
  if (track->type == WPL_TRACK_THREAD)
    g_string_append_printf(title, " %" G_GINT64_FORMAT, track->tid);
}

static void write_title(Chrome *chrome, const char *what, const WplTrack *track, int64_t tid)
{
  g_autoptr(GString) title = g_string_new(NULL);
  append_title(title, chrome->report, track);
  open_event(chrome, "M", what, track->id, tid);
  wpl_json_begin_object(chrome->json, "args");
  wpl_json_text(chrome->json, "name", title->str);
  wpl_json_end_object(chrome->json);
  wpl_json_end_object(chrome->json);
}

static int64_t first_tid(WplTrackId track)
{
  return FIRST_TID + (int64_t)track;
}

static gboolean fit_into_row(Row *row, const WplEvent *event)
{
  guint depth = row->ends->len;
  while (depth > 0 && g_array_index(row->ends, int64_t, depth - 1) <= event->start)
    depth--;
  g_array_set_size(row->ends, depth);
  if (depth > 0 && g_array_index(row->ends, int64_t, depth - 1) < event->end)
    return FALSE;
  g_array_append_val(row->ends, event->end);
  return TRUE;
}

/* The first rows are tried first, and the rest in turn, which suits a queue of overlapping
 * requests. Trying them all would take quadratic time. */
static int64_t find_row(Chrome *chrome, const WplExportItem *item)
{
  GArray *rows = chrome->rows;
  for (guint i = 0; i < MIN(rows->len, 2 * ROWS_TRIED); i++) {
    guint index = i < ROWS_TRIED ? i : ROWS_TRIED + chrome->turn++ % (rows->len - ROWS_TRIED);
    if (fit_into_row(&g_array_index(rows, Row, index), item->event))
      return g_array_index(rows, Row, index).tid;
  }
  Row row = {rows->len ? chrome->next_tid++ : first_tid(item->track->id),
             g_array_new(FALSE, FALSE, sizeof(int64_t))};
  fit_into_row(&row, item->event);
  g_array_append_val(rows, row);
  write_title(chrome, "thread_name", item->track, row.tid);
  return row.tid;
}

static void clear_row(void *row)
{
  g_array_unref(((Row *)row)->ends);
}

static void put_context(Chrome *chrome, const WplCell *cells)
{
  wpl_json_begin_object(chrome->json, WPL_CHROME_CONTEXT_ARG);
  for (size_t i = 0; i < WPL_N_CONTEXT_COLUMNS; i++) {
    if (cells[i].type == WPL_CELL_TEXT)
      wpl_json_text(chrome->json, wpl_export_context_names[i], cells[i].text);
    else if (cells[i].type == WPL_CELL_INTEGER)
      wpl_json_int(chrome->json, wpl_export_context_names[i], cells[i].integer);
  }
  wpl_json_end_object(chrome->json);
}

static void put_event_args(Chrome *chrome, const WplExportItem *item)
{
  const WplEvent *event = item->event;
  WplKind kind = item->label->kind;
  const WplCell *context = wpl_export_context_read(chrome->context, item);
  if (kind != WPL_KIND_COUNTER && !wpl_chrome_shows_bytes(kind) && !event->args && !context)
    return;
  wpl_json_begin_object(chrome->json, "args");
  if (kind == WPL_KIND_COUNTER) {
    wpl_json_real(chrome->json, "value", event->value);
  } else {
    if (wpl_chrome_shows_bytes(kind))
      wpl_json_int(chrome->json, WPL_CHROME_BYTES_ARG, event->amount);
    if (kind == WPL_KIND_OPERATOR && event->amount > 0)
      wpl_json_int(chrome->json, WPL_ARG_SEQUENCE, event->amount - 1);
    wpl_json_args(chrome->json, chrome->report, event->args);
    if (context)
      put_context(chrome, context);
  }
  wpl_json_end_object(chrome->json);
}

static void close_event(Chrome *chrome, const WplExportItem *item)
{
  const WplEvent *event = item->event;
  const WplLabel *label = item->label;
  wpl_json_text(chrome->json, "cat", wpl_label_kind(label)->name);
  put_time(chrome, "ts", event->start);
  put_int_unless(chrome, "sf", event->stack, 0);
  put_event_args(chrome, item);
  wpl_json_begin_object(chrome->json, "warpline");
  wpl_json_int(chrome->json, "track", item->track->id);
  wpl_json_int(chrome->json, "event_id", item->id);
  put_text_unless(chrome, "short_name", label->short_name, label->name);
  put_text_unless(chrome, "domain", label->domain, "");
  put_int_unless(chrome, "variant", label->variant, 0);
  put_int_unless(chrome, "color", label->color, 0);
  put_int_unless(chrome, "correlation", (int64_t)event->correlation, 0);
  put_int_unless(chrome, "amount", label->kind == WPL_KIND_COUNTER ? 0 : event->amount, 0);
  put_int_unless(chrome, "flags", event->flags, 0);
  wpl_json_end_object(chrome->json);
  wpl_json_end_object(chrome->json);
}

/* A viewer ties a flow to the slice around it, on the same thread. */
static WplTrackId track_for_flow(const WplReport *report, const WplTrack *flows)
{
  static const WplTrackType types[] = {WPL_TRACK_OPERATORS, WPL_TRACK_SLICES, WPL_TRACK_RANGES};
  for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
    const WplTrack *sibling = wpl_report_child(report, flows->parent, types[i]);
    if (sibling)
      return sibling->id;
  }
  return flows->id;
}

static void open_flow(Chrome *chrome, WplFlowPhase phase, const char *name, WplTrackId track,
                      int64_t id)
{
  open_event(chrome, phase == WPL_FLOW_START ? "s" : (phase == WPL_FLOW_STEP ? "t" : "f"), name,
             track, first_tid(track));
  wpl_json_int(chrome->json, "id", id);
  if (phase != WPL_FLOW_START)
    wpl_json_text(chrome->json, "bp", "e");
}

/* Parts repeat each other's ids. The sum stays within the 53 bits that JavaScript keeps. */
static int64_t flow_id(const WplReport *report, const WplExportItem *item)
{
  const uint64_t step = UINT64_C(0x9e3779b97f4a7), mask = (UINT64_C(1) << 53) - 1;
  WplTrackId part = wpl_report_track_part(report, item->track->id)->first_track - 1;
  return (int64_t)((item->event->correlation + part * step) & mask);
}

static void write_event(const WplExportItem *item, void *user_data)
{
  Chrome *chrome = user_data;
  const WplEvent *event = item->event;
  const char *name = item->label->name;
  if (item->label->kind == WPL_KIND_COUNTER) {
    open_event(chrome, "C", name, item->track->id, 0);
  } else if (item->label->kind == WPL_KIND_FLOW) {
    open_flow(chrome, item->label->variant, name, track_for_flow(chrome->report, item->track),
              flow_id(chrome->report, item));
  } else if (event->start == event->end) {
    open_event(chrome, "i", name, item->track->id, find_row(chrome, item));
    wpl_json_text(chrome->json, "s", "t");
  } else {
    open_event(chrome, "X", name, item->track->id, find_row(chrome, item));
    put_time(chrome, "dur", event->end - event->start);
  }
  close_event(chrome, item);
}

static void write_launch_end(Chrome *chrome, WplFlowPhase phase, WplTrackId track, int64_t time)
{
  open_flow(chrome, phase, "launch", track, chrome->n_launches);
  wpl_json_text(chrome->json, "cat", WPL_CHROME_LAUNCH_CATEGORY);
  put_time(chrome, "ts", time);
  wpl_json_end_object(chrome->json);
}

static void write_launch(const WplExportItem *item, void *user_data)
{
  Chrome *chrome = user_data;
  WplFound launch;
  if (!wpl_links_launch(chrome->links, item->lane, item->event, &launch) ||
      !wpl_span_touches(chrome->job->span, launch.event.start, launch.event.end))
    return;
  chrome->n_launches++;
  write_launch_end(chrome, WPL_FLOW_START, wpl_report_lane(chrome->report, launch.ref.lane)->track,
                   launch.event.start);
  write_launch_end(chrome, WPL_FLOW_END, item->track->id, item->event->start);
}

static void walk_tracks(Chrome *chrome, uint32_t track_types, WplExportFunc visit)
{
  g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(WplLaneId));
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(chrome->report); id++) {
    const WplTrack *track = wpl_report_track(chrome->report, id);
    if (track->derived || !(track_types & 1u << track->type))
      continue;
    g_array_set_size(lanes, track->n_lanes);
    for (uint32_t depth = 0; depth < track->n_lanes; depth++)
      g_array_index(lanes, WplLaneId, depth) = track->first_lane + depth;
    g_array_set_size(chrome->rows, 0);
    wpl_export_walk(chrome->job, lanes, visit, chrome);
  }
}

static void number_processes(Chrome *chrome)
{
  g_auto(WplNumbering) numbering = wpl_numbering_new(1, FIRST_TID - 1);
  for (WplTrackId id = 1; id <= wpl_report_n_tracks(chrome->report); id++) {
    const WplTrack *track = wpl_report_track(chrome->report, id);
    chrome->pids[id] =
        track->parent ? chrome->pids[track->parent] : wpl_numbering_take(&numbering, track->pid);
    if (!track->parent)
      write_title(chrome, "process_name", track, 0);
  }
}

static void write_document(Chrome *chrome)
{
  int64_t epoch;
  g_string_append(chrome->text, "{\"displayTimeUnit\":\"ns\",\"warplineVersion\":1,\n");
  if (wpl_report_epoch(chrome->report, &epoch))
    g_string_append_printf(chrome->text, "\"baseTimeNanoseconds\":%" G_GINT64_FORMAT ",\n", epoch);
  g_string_append_printf(chrome->text, "\"warplineOriginNanoseconds\":%" G_GINT64_FORMAT ",\n",
                         wpl_report_origin(chrome->report));
  write_track_list(chrome);
  write_frames(chrome);
  open_list(chrome, "\"traceEvents\":[");
  number_processes(chrome);
  /* Flows come last, because a viewer must have met the slices that begin when they do. */
  walk_tracks(chrome, ~(1u << WPL_TRACK_FLOWS), write_event);
  walk_tracks(chrome, 1u << WPL_TRACK_FLOWS, write_event);
  walk_tracks(chrome, 1u << WPL_TRACK_STREAM, write_launch);
  g_string_append(chrome->text, "\n]}\n");
}

void wpl_export_chrome(WplExportJob *job, WplTextOutput *output)
{
  uint32_t n_tracks = wpl_report_n_tracks(job->report);
  g_autofree int64_t *pids = g_new0(int64_t, n_tracks + 1);
  g_autoptr(WplLinks) links = wpl_links_new(job->report);
  g_autoptr(WplExportContext) context = wpl_export_context_new(job->report);
  g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
  g_array_set_clear_func(rows, clear_row);
  Chrome chrome = {
      .job = job,
      .report = job->report,
      .output = output,
      .text = wpl_text_output_buffer(output),
      .json = wpl_json_new_appending(wpl_text_output_buffer(output)),
      .pids = pids,
      .rows = rows,
      .next_tid = first_tid(n_tracks + 1),
      .links = links,
      .context = context,
  };
  write_document(&chrome);
  wpl_json_free(chrome.json);
}
