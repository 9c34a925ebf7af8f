/* Beginnings, ends, instants and counter values on rows. */
#include "formats/perfetto/import-private.h"

#define NS_PER_US 1000

typedef enum {
  TYPE_BEGIN = 1,
  TYPE_END,
  TYPE_INSTANT,
  TYPE_COUNTER,
} Type;

enum {
  EVENT_CATEGORY_ID = WPL_VARINT(3),
  EVENT_ANNOTATION = WPL_BYTES(4),
  EVENT_OLD_FORM = WPL_BYTES(6),
  EVENT_TYPE = WPL_VARINT(9),
  EVENT_NAME_ID = WPL_VARINT(10),
  EVENT_ROW = WPL_VARINT(11),
  EVENT_OLD_TIME = WPL_VARINT(16),
  EVENT_CATEGORY = WPL_BYTES(22),
  EVENT_NAME = WPL_BYTES(23),
  EVENT_COUNT = WPL_VARINT(30),
  EVENT_VALUE = WPL_FIXED(44),
  EVENT_GPU_LINKS = WPL_BYTES(3000),

  OLD_FORM_PHASE = WPL_VARINT(2),
};

/* The numbers of the fields that are lists, which may be packed or not. */
enum {
  LIST_CATEGORY_IDS = 3,
  LIST_COUNTS = 12,
  LIST_COUNT_ROWS = 31,
  LIST_OLD_FLOWS = 36,
  LIST_OLD_ENDED_FLOWS = 42,
  LIST_VALUE_ROWS = 45,
  LIST_VALUES = 46,
  LIST_FLOWS = 47,
  LIST_ENDED_FLOWS = 48,

  LIST_LAUNCHED = 1, /* within the links to the GPU */
};

/* In the import's `carried`: the counters that an event of any type may carry. */
enum {
  COUNT_ROWS,
  COUNTS,
  VALUE_ROWS,
  VALUES
};

typedef struct {
  Type type;
  uint64_t row;
  gboolean has_time;
  int64_t time;
  double value;
  uint64_t old_phase;
} Head;

static void read_launched(const WplMessage *links, WplNumbers *launched)
{
  WPL_FOR_FIELDS (field, *links)
    if (field.key >> 3 == LIST_LAUNCHED)
      wpl_field_append_numbers(&field, PB_WT_VARINT, launched);
}

/* A call has one correlation id, so all the work of a graph gets the id of the first. */
void wpl_perfetto_note_launches(WplPerfettoImport *import, const WplMessage *message)
{
  WplNumbers *launched = &import->spare;
  launched->n_items = 0;
  WPL_FOR_FIELDS (field, *message)
    if (field.key == EVENT_GPU_LINKS)
      read_launched(&field.bytes, launched);
  for (size_t i = 1; i < launched->n_items; i++)
    if (g_hash_table_insert(import->launches, GSIZE_TO_POINTER(launched->items[i]),
                            GSIZE_TO_POINTER(launched->items[0])))
      wpl_proto_stream_hold(import->stream, WPL_PERFETTO_ENTRY_BYTES / 4);
}

/* Of several, the first counts. */
static void set_category(WplPerfettoImport *import, const char *category)
{
  if (!import->record.fields[WPL_CHROME_CATEGORY])
    import->record.fields[WPL_CHROME_CATEGORY] = category;
}

static void read_list(WplPerfettoImport *import, const WplField *field)
{
  WplPerfettoSlice *slice = &import->slice;
  switch (field->key >> 3) {
  case LIST_CATEGORY_IDS: {
    WplNumbers *ids = &import->spare;
    ids->n_items = 0;
    wpl_field_append_numbers(field, PB_WT_VARINT, ids);
    if (ids->n_items)
      set_category(import, wpl_perfetto_text(import, WPL_PERFETTO_CATEGORIES, ids->items[0]));
    break;
  }
  case LIST_FLOWS:
  case LIST_OLD_FLOWS:
    wpl_field_append_numbers(field, field->key >> 3 == LIST_FLOWS ? PB_WT_64BIT : PB_WT_VARINT,
                             &slice->flows);
    break;
  case LIST_ENDED_FLOWS:
  case LIST_OLD_ENDED_FLOWS:
    wpl_field_append_numbers(field,
                             field->key >> 3 == LIST_ENDED_FLOWS ? PB_WT_64BIT : PB_WT_VARINT,
                             &slice->ended_flows);
    break;
  case LIST_COUNT_ROWS:
    wpl_field_append_numbers(field, PB_WT_VARINT, &import->carried[COUNT_ROWS]);
    break;
  case LIST_COUNTS:
    wpl_field_append_numbers(field, PB_WT_VARINT, &import->carried[COUNTS]);
    break;
  case LIST_VALUE_ROWS:
    wpl_field_append_numbers(field, PB_WT_VARINT, &import->carried[VALUE_ROWS]);
    break;
  case LIST_VALUES:
    wpl_field_append_numbers(field, PB_WT_64BIT, &import->carried[VALUES]);
    break;
  default:
    break;
  }
}

static void read_fields(WplPerfettoImport *import, const WplMessage *message, Head *head)
{
  const char **name = &import->record.fields[WPL_CHROME_NAME];
  WPL_FOR_FIELDS (field, *message) {
    switch (field.key) {
    case EVENT_ANNOTATION:
      wpl_perfetto_add_annotation(import, &field.bytes);
      break;
    case EVENT_TYPE:
      head->type = (Type)MIN(field.value, TYPE_COUNTER + 1);
      break;
    case EVENT_ROW:
      head->row = field.value;
      break;
    case EVENT_NAME_ID:
      *name = wpl_perfetto_name(import, field.value);
      break;
    case EVENT_NAME:
      *name = wpl_texts_add(&import->texts, field.bytes);
      break;
    case EVENT_CATEGORY_ID:
      set_category(import, wpl_perfetto_text(import, WPL_PERFETTO_CATEGORIES, field.value));
      break;
    case EVENT_CATEGORY:
      set_category(import, wpl_texts_add(&import->texts, field.bytes));
      break;
    case EVENT_COUNT:
    case EVENT_VALUE:
      head->value =
          field.key == EVENT_COUNT ? (double)(int64_t)field.value : wpl_bits_as_double(field.value);
      break;
    case EVENT_OLD_TIME:
      head->has_time = field.value <= WPL_MAX_TIME / NS_PER_US;
      head->time = (int64_t)(field.value * NS_PER_US);
      break;
    case EVENT_OLD_FORM:
      head->old_phase = wpl_message_find(field.bytes, OLD_FORM_PHASE).value;
      break;
    case EVENT_GPU_LINKS:
      read_launched(&field.bytes, &import->slice.launched);
      break;
    default:
      read_list(import, &field);
    }
  }
}

static void add_carried_values(WplPerfettoImport *import, int64_t time)
{
  for (int list = COUNT_ROWS; list <= VALUE_ROWS; list += VALUE_ROWS) {
    const WplNumbers *rows = &import->carried[list], *values = &import->carried[list + 1];
    size_t n_named = MIN(rows->n_items, values->n_items);
    import->map.notes[WPL_CHROME_CARRIED_VALUE] += (int64_t)(values->n_items - n_named);
    for (size_t i = 0; i < n_named; i++) {
      uint64_t bits = values->items[i];
      wpl_perfetto_add_value(import, wpl_perfetto_row(import, rows->items[i]), time,
                             list == COUNT_ROWS ? (double)(int64_t)bits : wpl_bits_as_double(bits));
    }
  }
}

/* PyTorch writes the categories of its JSON, apart from these two. */
static gboolean read_pytorch(WplPerfettoImport *import, WplPerfettoSlice *slice)
{
  WplChromeRecord *record = &import->record;
  const char **category = &record->fields[WPL_CHROME_CATEGORY];
  if (!*category && wpl_chrome_args_find(&record->args, "cuda_sync_kind")) {
    *category = "cuda_sync";
  } else if (!*category &&
             g_strcmp0(wpl_chrome_process(import->map.tracks, record)->name, "Overhead") == 0) {
    *category = "overhead";
    record->fields[WPL_CHROME_PID] = "-1";
  }
  return *category && wpl_chrome_read_kineto(&import->map, record, &slice->event);
}

/* By Perfetto's own rule, a call lists the GPU work that it launched. */
static gboolean read_call(WplPerfettoImport *import, WplPerfettoSlice *slice)
{
  WplChromeRecord *record = &import->record;
  const char *name = wpl_chrome_field(record, WPL_CHROME_NAME);
  if (!slice->launched.n_items && !wpl_chrome_is_api_name(name))
    return FALSE;
  if (slice->launched.n_items)
    slice->event.correlation = slice->launched.items[0];
  wpl_chrome_add_call(&import->map, record, name, &slice->event);
  return TRUE;
}

static void read_by_producer(WplPerfettoImport *import, WplPerfettoSlice *slice)
{
  WplChromeRecord *record = &import->record;
  WplPerfettoRow *row = slice->row;
  if (row->is_from_nvtrace ? wpl_perfetto_read_nvtrace(import, slice)
                           : *row->tid && (read_pytorch(import, slice) || read_call(import, slice)))
    return;
  WplLabel label = {.name = record->fields[WPL_CHROME_NAME],
                    .domain = record->fields[WPL_CHROME_CATEGORY]};
  wpl_chrome_add(&import->map, record, wpl_perfetto_row_track(import, row, WPL_TRACK_SLICES),
                 &label, &slice->event);
}

static void read_slice(WplPerfettoImport *import, WplPerfettoSlice *slice, gboolean begins)
{
  import->record.fields[WPL_CHROME_PID] = slice->row->pid;
  import->record.fields[WPL_CHROME_TID] = slice->row->tid;
  if (wpl_perfetto_read_rocprof(import, slice)) {
    slice->row->n_ends_to_skip += begins;
    return;
  }
  WplChromeBeginning beginning = {0};
  import->map.beginning = begins ? &beginning : NULL;
  read_by_producer(import, slice);
  import->map.beginning = NULL;
  if (begins)
    wpl_perfetto_begin(import, slice->row, slice->event.start, &beginning);
  wpl_perfetto_add_flows(import, slice);
}

static void read_end(WplPerfettoImport *import, WplPerfettoSlice *slice)
{
  const WplChromeArgs *args = &import->record.args;
  if (slice->row->n_ends_to_skip) {
    slice->row->n_ends_to_skip--;
    return;
  }
  wpl_perfetto_end(import, slice->row, slice->event.start,
                   wpl_writer_args(import->map.writer, args->items, args->n_items));
  wpl_perfetto_add_flows(import, slice);
}

void wpl_perfetto_read_track_event(WplPerfettoImport *import, const WplMessage *message,
                                   gboolean has_time, int64_t time)
{
  WplPerfettoSlice *slice = &import->slice;
  wpl_perfetto_clear_record(import);
  slice->flows.n_items = 0;
  slice->ended_flows.n_items = 0;
  slice->launched.n_items = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(import->carried); i++)
    import->carried[i].n_items = 0;
  Head head = {.row = import->sequence->default_row, .has_time = has_time, .time = time};
  read_fields(import, message, &head);
  if (!wpl_proto_stream_was_sound(import->stream))
    return;
  import->map.n_events_read++;
  import->map.notes[WPL_CHROME_ARGS_LOST] += import->record.lost_args;
  if (!head.has_time) {
    import->map.notes[WPL_CHROME_NO_TIME]++;
    return;
  }
  add_carried_values(import, head.time);
  slice->row = wpl_perfetto_row(import, head.row);
  slice->event = (WplEvent){head.time, head.time};
  if (head.type == TYPE_BEGIN || head.type == TYPE_INSTANT)
    read_slice(import, slice, head.type == TYPE_BEGIN);
  else if (head.type == TYPE_END)
    read_end(import, slice);
  else if (head.type == TYPE_COUNTER)
    wpl_perfetto_add_value(import, slice->row, head.time, head.value);
  else
    import->map
        .unknown_phases[head.old_phase > ' ' && head.old_phase <= '~' ? head.old_phase : '?']++;
}
