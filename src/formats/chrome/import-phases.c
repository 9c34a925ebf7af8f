/* Events by the general rules of the Trace Event Format, one letter of "ph" at a time. */
#include "formats/chrome/mapping.h"

#include <xxhash.h>

/* A flow's id keeps its low bits, so that ids which rise in the file rise in the report. */
#define FLOW_ID_BITS 40
#define FLOW_CATEGORY_MASK 0xfff

static uint64_t hash_text(const char *text, uint64_t seed)
{
  return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static WplLabel slice_label(const WplChromeRecord *record)
{
  return (WplLabel){.name = record->fields[WPL_CHROME_NAME],
                    .domain = record->fields[WPL_CHROME_CATEGORY]};
}

static WplTrackId thread_track(WplChromeImport *import, const WplChromeRecord *record,
                               WplTrackType type)
{
  return wpl_chrome_thread_track(import->tracks, wpl_chrome_thread(import->tracks, record), type,
                                 "");
}

static WplTrackId process_track(WplChromeImport *import, const WplChromeRecord *record,
                                WplTrackType type, const char *name)
{
  WplChromeProcess *process = wpl_chrome_process(import->tracks, record);
  return wpl_writer_track(import->writer, wpl_chrome_process_track(import->tracks, process), type,
                          name);
}

static const char *event_id(const WplChromeRecord *record)
{
  return wpl_chrome_field(record, record->fields[WPL_CHROME_ID2] ? WPL_CHROME_ID2 : WPL_CHROME_ID);
}

static void add_slice(WplChromeImport *import, WplChromeRecord *record, WplTrackId track,
                      WplEvent *event)
{
  WplLabel label = slice_label(record);
  wpl_chrome_add(import, record, track, &label, event);
}

static uint64_t flow_id(const char *id, const char *category)
{
  char *end;
  uint64_t number = g_ascii_strtoull(id, &end, g_str_has_prefix(id, "0x") ? 16 : 10);
  if (*end || end == id)
    number = hash_text(id, 0) >> (64 - FLOW_ID_BITS);
  return number ^ ((hash_text(category, 0) & FLOW_CATEGORY_MASK) + 1) << FLOW_ID_BITS;
}

void wpl_chrome_add_flow(WplChromeImport *import, WplChromeRecord *record, WplFlowPhase phase,
                         uint64_t id, int64_t time)
{
  WplLabel label = slice_label(record);
  label.kind = WPL_KIND_FLOW;
  label.variant = phase;
  wpl_chrome_add(import, record, thread_track(import, record, WPL_TRACK_FLOWS), &label,
                 &(WplEvent){time, time, id});
}

static void read_flow(WplChromeImport *import, WplChromeRecord *record, WplFlowPhase phase,
                      int64_t time)
{
  wpl_chrome_add_flow(import, record, phase,
                      flow_id(event_id(record), wpl_chrome_field(record, WPL_CHROME_CATEGORY)),
                      time);
}

/* A slice may be a step of a flow itself. */
static void read_bound_flow(WplChromeImport *import, WplChromeRecord *record, int64_t time)
{
  gboolean enters = g_str_equal(wpl_chrome_field(record, WPL_CHROME_FLOW_IN), "true");
  gboolean leaves = g_str_equal(wpl_chrome_field(record, WPL_CHROME_FLOW_OUT), "true");
  if (!enters && !leaves)
    return;
  WplFlowPhase phase = !enters ? WPL_FLOW_START : leaves ? WPL_FLOW_STEP : WPL_FLOW_END;
  record->args.n_items = 0;
  wpl_chrome_add_flow(import, record, phase, flow_id(record->fields[WPL_CHROME_BIND_ID], ""), time);
}

static void read_edge(WplChromeImport *import, WplChromeRecord *record, WplChromeEdge edge,
                      int64_t time)
{
  WplTrackId track = thread_track(import, record, WPL_TRACK_SLICES);
  WplLabel label = slice_label(record);
  WplLabelId id = edge == WPL_CHROME_BEGINS ? wpl_writer_label(import->writer, &label) : 0;
  wpl_chrome_pairs_add(import, record, edge, track, track, id, time);
}

static WplTrackId async_track(WplChromeImport *import, const WplChromeRecord *record)
{
  return process_track(import, record, WPL_TRACK_SLICES, record->fields[WPL_CHROME_CATEGORY]);
}

static void read_async_edge(WplChromeImport *import, WplChromeRecord *record, gboolean begins,
                            int64_t time)
{
  const char *id = event_id(record);
  uint64_t key = hash_text(id, hash_text(wpl_chrome_field(record, WPL_CHROME_CATEGORY), 0));
  if (!g_str_has_prefix(id, "{\"global\""))
    key = hash_text(wpl_chrome_field(record, WPL_CHROME_PID), key);
  WplLabel label = slice_label(record);
  WplChromeEdge edge = begins                      ? WPL_CHROME_BEGINS
                       : label.name && *label.name ? WPL_CHROME_ENDS_NAMED
                                                   : WPL_CHROME_ENDS_LAST;
  wpl_chrome_pairs_add(import, record, edge, key, begins ? async_track(import, record) : 0,
                       wpl_writer_label(import->writer, &label), time);
}

static WplTrackId instant_track(WplChromeImport *import, const WplChromeRecord *record)
{
  switch (*wpl_chrome_field(record, WPL_CHROME_SCOPE)) {
  case 'g':
    return wpl_chrome_global_track(import->tracks, WPL_TRACK_SLICES);
  case 'p':
    return process_track(import, record, WPL_TRACK_SLICES, "");
  default:
    return thread_track(import, record, WPL_TRACK_SLICES);
  }
}

/* Each argument is a series of its own. */
static void read_counter(WplChromeImport *import, WplChromeRecord *record, int64_t time)
{
  g_autoptr(GString) name = g_string_new(wpl_chrome_field(record, WPL_CHROME_NAME));
  if (*event_id(record))
    g_string_append_printf(name, "[%s]", event_id(record));
  size_t length = name->len;
  import->notes[WPL_CHROME_NO_VALUE] += record->args.n_items == 0;
  for (const WplArg *arg = record->args.items; arg < record->args.items + record->args.n_items;
       arg++) {
    double value;
    if (!wpl_chrome_arg_number(arg, &value)) {
      import->notes[WPL_CHROME_NO_VALUE]++;
      continue;
    }
    g_string_truncate(name, length);
    if (!g_str_equal(arg->key, "value") && !g_str_equal(arg->key, name->str))
      g_string_append_printf(name, "%s%s", length ? " " : "", arg->key);
    g_string_truncate(name, WPL_CHROME_MAX_NAME_BYTES);
    wpl_writer_add_counter(
        import->writer, process_track(import, record, WPL_TRACK_COUNTER, name->str), time, value);
  }
}

static void read_sample(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  WplLabel label = slice_label(record);
  label.kind = WPL_KIND_SAMPLE;
  event->amount = -1;
  wpl_chrome_add(import, record, thread_track(import, record, WPL_TRACK_SAMPLES), &label, event);
}

void wpl_chrome_read_plain(WplChromeImport *import, WplChromeRecord *record, WplEvent *event)
{
  char phase = record->fields[WPL_CHROME_PHASE][0];
  switch (phase) {
  case 'X':
    add_slice(import, record, thread_track(import, record, WPL_TRACK_SLICES), event);
    break;
  case 'B':
  case 'E':
    read_edge(import, record, phase == 'B' ? WPL_CHROME_BEGINS : WPL_CHROME_ENDS_LAST,
              event->start);
    break;
  case 'i':
  case 'I':
  case 'R': /* a mark */
    add_slice(import, record, instant_track(import, record), event);
    break;
  case 'b':
  case 'e':
  case 'S': /* the old letters of the same */
  case 'F':
    read_async_edge(import, record, phase == 'b' || phase == 'S', event->start);
    break;
  case 'n':
  case 'T': /* steps of an old async slice */
  case 'p':
  case 'N': /* an object is made, shown and destroyed */
  case 'O':
  case 'D':
    add_slice(import, record, async_track(import, record), event);
    break;
  case 'C':
    read_counter(import, record, event->start);
    break;
  case 's':
  case 't':
  case 'f':
    read_flow(import, record,
              phase == 's' ? WPL_FLOW_START : (phase == 't' ? WPL_FLOW_STEP : WPL_FLOW_END),
              event->start);
    break;
  case 'P':
    read_sample(import, record, event);
    break;
  default:
    import->unknown_phases[g_ascii_isgraph(phase) ? phase : '?']++;
    return;
  }
  if (record->fields[WPL_CHROME_BIND_ID])
    read_bound_flow(import, record, event->start);
}
