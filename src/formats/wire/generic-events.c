/* Events that say themselves what they are: a kind, a domain, a name and typed arguments. */
#include "formats/text-output.h"
#include "formats/wire/reader-private.h"
#include "report/vocabulary.h"
#include "wire/event.h"

#define MAX_JSON_DEPTH 32
#define MAX_COMPARED_KEYS 16

G_STATIC_ASSERT((int)WPL_WIRE_KIND_SLICE == WPL_KIND_SLICE &&
                (int)WPL_WIRE_KIND_NVTX == WPL_KIND_NVTX &&
                (int)WPL_WIRE_KIND_OPERATOR == WPL_KIND_OPERATOR &&
                (int)WPL_WIRE_KIND_LIBRARY == WPL_KIND_LIBRARY &&
                (int)WPL_WIRE_KIND_OVERHEAD == WPL_KIND_OVERHEAD);
G_STATIC_ASSERT((int)WPL_STYLE_FREE == WPL_RANGE_START_END &&
                (int)WPL_STYLE_INSTANT == WPL_RANGE_MARK);

/* Any other kind reads as a slice. */
static const WplTrackType track_of_kind[] = {
    [WPL_KIND_SLICE] = WPL_TRACK_SLICES,       [WPL_KIND_NVTX] = WPL_TRACK_RANGES,
    [WPL_KIND_OPERATOR] = WPL_TRACK_OPERATORS, [WPL_KIND_LIBRARY] = WPL_TRACK_LIBRARY,
    [WPL_KIND_OVERHEAD] = WPL_TRACK_OVERHEAD,
};

/* The arguments of one record, as they are read. */
typedef struct {
  WplWireReader *reader;
  const WplEventRecord *event;
  const char *next;
} Source;

static gboolean is_known(unsigned type)
{
  return type <= WPL_ARGUMENT_REAL || type == WPL_ARGUMENT_TEXT ||
         (type >= WPL_ARGUMENT_LIST && type <= WPL_ARGUMENT_END);
}

static gboolean read_argument(Source *source, WplArgument *argument)
{
  while (wpl_event_read_argument(source->event, &source->next, argument)) {
    if (is_known(argument->type))
      return TRUE;
    wpl_writer_diagnose(source->reader->writer, WPL_SEVERITY_WARNING, "argument_unknown", 1,
                        N_("Arguments of a type that only a later Warpline knows were left out"));
  }
  return FALSE;
}

static WplArg scalar_of(const WplArgument *argument)
{
  WplArg arg = {argument->key, WPL_ARG_INT, .unsigned_integer = argument->bits};
  if (argument->type == WPL_ARGUMENT_TEXT)
    arg = WPL_TEXT_ARG(argument->key, argument->text);
  else if (argument->type == WPL_ARGUMENT_REAL)
    arg.type = WPL_ARG_DOUBLE;
  else if (argument->type == WPL_ARGUMENT_UNSIGNED && arg.integer < 0)
    arg.type = WPL_ARG_UINT;
  return arg;
}

/* Reads up to the end of the list or object that has just begun, or to that of the record. */
static void write_json(Source *source, WplJson *json, const char *key, gboolean is_object,
                       int depth)
{
  (is_object ? wpl_json_begin_object : wpl_json_begin_array)(json, key);
  for (WplArgument member; read_argument(source, &member) && member.type != WPL_ARGUMENT_END;) {
    const char *member_key = is_object ? member.key : NULL;
    if (member.type < WPL_ARGUMENT_LIST) {
      WplArg scalar = scalar_of(&member);
      wpl_json_arg(json, member_key, &scalar);
    } else if (depth < MAX_JSON_DEPTH) {
      write_json(source, json, member_key, member.type == WPL_ARGUMENT_OBJECT, depth + 1);
    } else {
      wpl_json_text(json, member_key, NULL);
    }
  }
  (is_object ? wpl_json_end_object : wpl_json_end_array)(json);
}

/* Keeps `text` until the next record. */
static const char *hold(WplWireReader *reader, char *text)
{
  g_ptr_array_add(reader->arg_texts, text);
  return text;
}

static WplArg read_json(Source *source, const WplArgument *opening)
{
  GString *text = g_string_new(NULL);
  g_autoptr(WplJson) json = wpl_json_new_appending(text);
  write_json(source, json, NULL, opening->type == WPL_ARGUMENT_OBJECT, 1);
  return (WplArg){opening->key, WPL_ARG_JSON,
                  .text = hold(source->reader, g_string_free(text, FALSE))};
}

/* Comparing a few keys is quicker than hashing them. */
static gboolean may_repeat_keys(const GArray *args)
{
  if (args->len > MAX_COMPARED_KEYS)
    return TRUE;
  const WplArg *all = (const WplArg *)(void *)args->data;
  for (guint i = 1; i < args->len; i++)
    for (guint j = 0; j < i; j++)
      if (*all[i].key == *all[j].key && g_str_equal(all[i].key, all[j].key))
        return TRUE;
  return FALSE;
}

/* A span can bring the same key at both of its ends. The second becomes "key (2)". */
static void number_repeated_keys(WplWireReader *reader)
{
  for (guint i = 0; i < reader->args->len; i++) {
    WplArg *arg = &g_array_index(reader->args, WplArg, i);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(reader->arg_keys, arg->key)) + 1;
    g_hash_table_insert(reader->arg_keys, (char *)arg->key, GUINT_TO_POINTER(count));
    if (count > 1)
      arg->key = hold(reader, g_strdup_printf("%s (%u)", arg->key, count));
  }
  g_hash_table_remove_all(reader->arg_keys);
}

WplArgsId wpl_wire_join_args(WplWireReader *reader, const WplArg *own, size_t n_own,
                             const WplEventRecord *event)
{
  GArray *args = reader->args;
  g_array_set_size(args, 0);
  g_array_append_vals(args, own, n_own);
  g_ptr_array_set_size(reader->arg_texts, 0);
  Source source = {reader, event, wpl_event_parts(event).arguments};
  for (WplArgument argument; read_argument(&source, &argument);) {
    if (argument.type == WPL_ARGUMENT_END)
      continue;
    WplArg arg =
        argument.type < WPL_ARGUMENT_LIST ? scalar_of(&argument) : read_json(&source, &argument);
    g_array_append_val(args, arg);
  }
  if (event->style == WPL_STYLE_FREE)
    g_array_append_vals(args, &WPL_INT_ARG(WPL_ARG_START_THREAD, reader->origin.tid), 1);
  if (event->end_tid)
    g_array_append_vals(args, &WPL_INT_ARG(WPL_ARG_END_THREAD, event->end_tid), 1);
  if (may_repeat_keys(args))
    number_repeated_keys(reader);
  return args->len ? wpl_writer_args(reader->writer, (WplArg *)args->data, args->len) : 0;
}

static void describe(WplWireReader *reader, const WplEventRecord *event, WplWireMemo *memo)
{
  WplEventParts parts = wpl_event_parts(event);
  gboolean has_track = event->kind < G_N_ELEMENTS(track_of_kind) && track_of_kind[event->kind];
  WplLabel label = {.name = parts.name,
                    .domain = parts.domain,
                    .kind = has_track ? event->kind : WPL_KIND_SLICE,
                    .color = event->color};
  WplTrackType type = track_of_kind[label.kind];
  if (type == WPL_TRACK_RANGES)
    label.variant = MIN(event->style, WPL_RANGE_MARK);
  else if (event->style == WPL_STYLE_FREE)
    type = WPL_TRACK_SLICES;
  WplTrackId parent =
      event->style == WPL_STYLE_FREE ? wpl_wire_process(reader) : wpl_wire_thread(reader);
  gboolean is_by_domain = type != WPL_TRACK_OPERATORS && type != WPL_TRACK_OVERHEAD;
  memo->track = wpl_writer_track(reader->writer, parent, type, is_by_domain ? label.domain : "");
  memo->label = wpl_writer_label(reader->writer, &label);
  memo->args = wpl_wire_join_args(reader, NULL, 0, event);
}

void wpl_wire_add_generic_event(WplWireReader *reader, const WplEventRecord *record,
                                WplEvent *event)
{
  WplWireMemo *memo = wpl_wire_memo_of_tail(reader, &record->record, &record->color);
  if (!memo->label)
    describe(reader, record, memo);
  event->label = memo->label;
  event->args = memo->args;
  if (record->kind == WPL_WIRE_KIND_OPERATOR)
    event->amount = (int64_t)record->correlation;
  else
    event->correlation = record->correlation;
  wpl_writer_add(reader->writer, memo->track, event);
}

void wpl_wire_add_nvtx_event(WplWireReader *reader, const WplNvtxRecord *range, WplEvent *event)
{
  static const WplArgumentType types[] = {[WPL_PAYLOAD_UNSIGNED] = WPL_ARGUMENT_UNSIGNED,
                                          [WPL_PAYLOAD_SIGNED] = WPL_ARGUMENT_SIGNED,
                                          [WPL_PAYLOAD_REAL] = WPL_ARGUMENT_REAL};
  char room[64];
  WplArguments arguments = WPL_ARGUMENTS_IN(room);
  if (range->payload_type != WPL_PAYLOAD_NONE && range->payload_type < G_N_ELEMENTS(types))
    wpl_arguments_add_number(&arguments, types[range->payload_type], WPL_ARG_PAYLOAD,
                             range->payload);
  if (range->category)
    wpl_arguments_add_number(&arguments, WPL_ARGUMENT_UNSIGNED, WPL_ARG_CATEGORY, range->category);
  WplEventParts parts = {wpl_record_text(&range->record, 0), wpl_record_text(&range->record, 1),
                         arguments.data, arguments.size};
  WplRecordSpace space;
  space.event = (WplEventRecord){{.type = WPL_RECORD_EVENT},
                                 .color = range->color,
                                 .end_tid = range->end_tid,
                                 .kind = WPL_WIRE_KIND_NVTX,
                                 .style = range->style};
  wpl_event_fill(&space.event, wpl_event_measure(&parts), &parts);
  wpl_wire_add_generic_event(reader, &space.event, event);
}
