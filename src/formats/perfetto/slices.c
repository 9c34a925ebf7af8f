/* Joins beginnings to ends, and the steps of flows to each other. Perfetto does that in the order
 * of time, and writers rely on it: PyTorch writes all its beginnings before the first end. So all
 * of them wait as marks in a queue, which sorts them at the end. */
#include "base/error.h"
#include "base/i18n.h"
#include "formats/perfetto/import-private.h"

#define MAX_OPEN (1 << 20)
#define MAX_LIVE_FLOWS (1 << 21)

/* A mark is an event whose `flags` say this, and whose `stack` is the number of its route. */
typedef enum {
  BEGINS,
  ENDS,
  FLOWS,
  ENDS_FLOW,
} Mark;

typedef struct {
  WplPerfettoRow *row;
  WplTrackId target;
} Route;

struct WplPerfettoSlices {
  WplEventQueue *marks;
  uint64_t n_marks;
  int64_t last_time;
  GArray *routes;
  GHashTable *route_numbers; /* 1 + its number, by its row's first route and its target */
};

WplPerfettoSlices *wpl_perfetto_slices_new(WplWriter *writer)
{
  WplPerfettoSlices *slices = g_new(WplPerfettoSlices, 1);
  *slices =
      (WplPerfettoSlices){wpl_event_queue_new(writer), 0, INT64_MIN,
                          g_array_new(FALSE, FALSE, sizeof(Route)), g_hash_table_new(NULL, NULL)};
  return slices;
}

void wpl_perfetto_slices_free(WplPerfettoSlices *slices)
{
  wpl_event_queue_free(slices->marks);
  g_array_unref(slices->routes);
  g_hash_table_unref(slices->route_numbers);
  g_free(slices);
}

static uint32_t add_route(WplPerfettoImport *import, WplPerfettoRow *row, WplTrackId target)
{
  g_array_append_vals(import->slices->routes, &(Route){row, target}, 1);
  wpl_proto_stream_hold(import->stream, WPL_PERFETTO_ENTRY_BYTES);
  return import->slices->routes->len;
}

static uint32_t find_route(WplPerfettoImport *import, WplPerfettoRow *row, WplTrackId target)
{
  if (!row->route)
    row->route = add_route(import, row, 0);
  if (!target)
    return row->route - 1;
  if (row->last_route &&
      g_array_index(import->slices->routes, Route, row->last_route - 1).target == target)
    return row->last_route - 1;
  GHashTable *numbers = import->slices->route_numbers;
  void *key = GSIZE_TO_POINTER((uint64_t)row->route * (WPL_MAX_TRACKS + 1) + target);
  uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
  if (!number)
    g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number = add_route(import, row, target)));
  row->last_route = number;
  return number - 1;
}

/* `event` is changed. */
static void add_mark(WplPerfettoImport *import, WplPerfettoRow *row, WplTrackId target, Mark mark,
                     int64_t time, WplEvent *event)
{
  WplPerfettoSlices *slices = import->slices;
  event->start = event->end = time;
  event->stack = find_route(import, row, target);
  event->flags = mark;
  wpl_event_queue_add(slices->marks, event);
  slices->n_marks++;
  slices->last_time = MAX(slices->last_time, time);
}

void wpl_perfetto_begin(WplPerfettoImport *import, WplPerfettoRow *row, int64_t time,
                        WplChromeBeginning *beginning)
{
  add_mark(import, row, beginning->track, BEGINS, time, &beginning->event);
}

void wpl_perfetto_end(WplPerfettoImport *import, WplPerfettoRow *row, int64_t time, WplArgsId args)
{
  add_mark(import, row, 0, ENDS, time, &(WplEvent){.args = args});
}

void wpl_perfetto_add_flows(WplPerfettoImport *import, const WplPerfettoSlice *slice)
{
  if (!slice->flows.n_items && !slice->ended_flows.n_items)
    return;
  WplTrackId target = wpl_perfetto_row_track(import, slice->row, WPL_TRACK_FLOWS);
  for (Mark mark = FLOWS; mark <= ENDS_FLOW; mark++) {
    const WplNumbers *ids = mark == FLOWS ? &slice->flows : &slice->ended_flows;
    for (size_t i = 0; i < ids->n_items; i++)
      add_mark(import, slice->row, target, mark, slice->event.start,
               &(WplEvent){.correlation = ids->items[i]});
  }
}

typedef struct {
  WplPerfettoImport *import;
  const WplProgress *progress;
  GError *error;
  uint64_t n_done;
  size_t n_open;     /* or held */
  GHashTable *flows; /* the report's number of each that has not ended, by the file's id */
  uint64_t n_flows;
  WplLabelId flow_labels[WPL_FLOW_END + 1];
} Pairing;

static const Route *route_of(const Pairing *pairing, const WplEvent *mark)
{
  return &g_array_index(pairing->import->slices->routes, Route, mark->stack);
}

static WplEvent *last_of(GArray *events)
{
  return events && events->len ? &g_array_index(events, WplEvent, events->len - 1) : NULL;
}

static void push(Pairing *pairing, GArray **events, const WplEvent *event)
{
  if (!*events)
    *events = g_array_new(FALSE, FALSE, sizeof(WplEvent));
  g_array_append_vals(*events, event, 1);
  pairing->n_open++;
}

/* It lives until the next push to `events`. */
static WplEvent *pop(Pairing *pairing, GArray *events)
{
  pairing->n_open--;
  return &g_array_index(events, WplEvent, --events->len);
}

static void write_slice(const Pairing *pairing, WplEvent *slice)
{
  WplTrackId target = route_of(pairing, slice)->target;
  slice->stack = 0;
  if (target)
    wpl_writer_add(pairing->import->map.writer, target, slice);
}

/* Of two slices with the same times, the writer takes the first for the outer one. So a slice that
 * began with the one around it is held until that ends. */
static void close_slice(Pairing *pairing, WplPerfettoRow *row, const WplEvent *end, uint32_t flags)
{
  WplEvent *slice = pop(pairing, row->open);
  slice->end = end->start;
  slice->flags = flags;
  pairing->import->map.notes[WPL_CHROME_END_ARGS] += slice->args && end->args;
  slice->args = slice->args ? slice->args : end->args;
  if (last_of(row->open) && last_of(row->open)->start == slice->start) {
    push(pairing, &row->held, slice);
    return;
  }
  write_slice(pairing, slice);
  while (last_of(row->held) && last_of(row->held)->start == slice->start)
    write_slice(pairing, pop(pairing, row->held));
}

static gboolean is_older(void *id, void *number, void *than)
{
  return GPOINTER_TO_SIZE(number) <= GPOINTER_TO_SIZE(than);
}

/* An id may serve again once its flow has ended. */
static void write_flow(Pairing *pairing, const WplEvent *mark)
{
  WplWriter *writer = pairing->import->map.writer;
  void *id = GSIZE_TO_POINTER(mark->correlation);
  uint64_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(pairing->flows, id));
  WplFlowPhase phase = mark->flags == ENDS_FLOW ? WPL_FLOW_END
                       : number                 ? WPL_FLOW_STEP
                                                : WPL_FLOW_START;
  if (!number)
    number = ++pairing->n_flows;
  /* Most writers never end a flow. */
  if (g_hash_table_size(pairing->flows) == MAX_LIVE_FLOWS)
    g_hash_table_foreach_remove(pairing->flows, is_older,
                                GSIZE_TO_POINTER(pairing->n_flows - MAX_LIVE_FLOWS / 2));
  if (phase == WPL_FLOW_END)
    g_hash_table_remove(pairing->flows, id);
  else if (phase == WPL_FLOW_START)
    g_hash_table_insert(pairing->flows, id, GSIZE_TO_POINTER(number));
  WplLabelId *label = &pairing->flow_labels[phase];
  if (!*label)
    *label = wpl_writer_label(writer, &(WplLabel){"flow", .kind = WPL_KIND_FLOW, .variant = phase});
  wpl_writer_add(writer, route_of(pairing, mark)->target,
                 &(WplEvent){mark->start, mark->start, number, .label = *label});
}

static gboolean take_marks(const WplEvent *marks, size_t n_marks, void *user_data)
{
  Pairing *pairing = user_data;
  for (const WplEvent *mark = marks; mark < marks + n_marks; mark++) {
    WplPerfettoRow *row = route_of(pairing, mark)->row;
    if (mark->flags == BEGINS)
      push(pairing, &row->open, mark);
    else if (mark->flags != ENDS)
      write_flow(pairing, mark);
    else if (last_of(row->open))
      close_slice(pairing, row, mark, 0);
    else
      pairing->import->map.notes[WPL_CHROME_NO_BEGINNING]++;
  }
  pairing->n_done += n_marks;
  double fraction = (double)pairing->n_done / (double)pairing->import->slices->n_marks;
  return pairing->n_open <= MAX_OPEN &&
         wpl_progress_step(pairing->progress, _("Joining slices"), fraction, &pairing->error);
}

gboolean wpl_perfetto_slices_finish(WplPerfettoImport *import, const char *path,
                                    const WplProgress *progress, GError **error)
{
  WplPerfettoSlices *slices = import->slices;
  g_autoptr(GHashTable) flows = g_hash_table_new(NULL, NULL);
  Pairing pairing = {import, progress, .flows = flows};
  wpl_event_queue_drain(slices->marks, take_marks, &pairing);
  if (pairing.error) {
    g_propagate_error(error, pairing.error);
    return FALSE;
  }
  if (pairing.n_open > MAX_OPEN)
    return wpl_error_in_file(error, WPL_ERROR_LIMIT, path,
                             _("more than %d of its slices are open at once"), MAX_OPEN);
  WplEvent end = {slices->last_time};
  if (wpl_writer_n_events(import->map.writer))
    end.start = MAX(end.start, wpl_writer_span(import->map.writer).end);
  for (size_t i = 0; i < slices->routes->len; i++) {
    WplPerfettoRow *row = g_array_index(slices->routes, Route, i).row;
    while (last_of(row->open)) {
      import->map.notes[WPL_CHROME_NO_END]++;
      close_slice(&pairing, row, &end, WPL_EVENT_UNFINISHED);
    }
  }
  return TRUE;
}
