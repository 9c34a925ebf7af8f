/* A row for each event, by start time. Apart from `rank`, the columns are those of the same names
 * in the SQL views. */
#include "base/spreadsheet.h"
#include "formats/export-context.h"
#include "report/vocabulary.h"
#include "table/digits.h"

#define HEADER                                                                                     \
  "kind,name,start,end,duration,pid,tid,device,stream,correlation,rank,domain,bytes,value,args,"   \
  "event_id"

typedef struct {
  WplReport *report;
  WplTextOutput *output;
  int64_t *ranks; /* by track */
  WplJson *generator;
  GString *args;
  WplArgsId args_id;
  WplExportContext *context;
} Csv;

static void append_text(GString *line, const char *text)
{
  wpl_spreadsheet_append_field(g_string_append_c(line, ','), text, ",;\t");
}

static void append_number(GString *line, int64_t value, gboolean is_present)
{
  g_string_append_c(line, ',');
  if (is_present)
    g_string_append(line, wpl_digits_of_integer(value).text);
}

/* The columns `bytes` and `value`. */
static void append_amount(GString *line, const WplExportItem *item)
{
  WplAmount what = wpl_label_kind(item->label)->amount;
  int64_t amount = item->event->amount;
  append_number(line, amount, what == WPL_AMOUNT_BYTES);
  gboolean is_sequence = what == WPL_AMOUNT_SEQUENCE && amount > 0;
  append_number(line, amount - is_sequence,
                is_sequence || what == WPL_AMOUNT_RETURN_VALUE ||
                    (what == WPL_AMOUNT_CORE && amount != -1));
  if (item->label->kind == WPL_KIND_COUNTER) {
    g_autofree char *digits = wpl_arg_to_text(&WPL_DOUBLE_ARG("", item->event->value));
    g_string_append(line, digits);
  }
}

/* A start/end range lies under its process, and has its thread among its arguments. */
static int64_t find_tid(WplReport *report, const WplExportItem *item)
{
  if (item->track->type != WPL_TRACK_RANGES || item->track->thread)
    return item->track->tid;
  g_autofree WplArgs *args = wpl_report_args(report, item->event->args);
  return wpl_args_int(args, WPL_ARG_START_THREAD, -1);
}

static void append_context(GString *line, const WplCell *cells)
{
  for (size_t i = 0; i < WPL_N_CONTEXT_COLUMNS; i++) {
    if (!cells || cells[i].type == WPL_CELL_EMPTY)
      g_string_append_c(line, ',');
    else if (cells[i].type == WPL_CELL_TEXT)
      append_text(line, cells[i].text);
    else
      append_number(line, cells[i].integer, TRUE);
  }
}

static void write_row(const WplExportItem *item, void *user_data)
{
  Csv *csv = user_data;
  const WplEvent *event = item->event;
  const WplTrack *track = item->track;
  GString *line = wpl_text_output_buffer(csv->output);
  g_string_append(line, wpl_label_kind(item->label)->name);
  append_text(line, item->label->name);
  append_number(line, event->start, TRUE);
  append_number(line, event->end, TRUE);
  append_number(line, event->end - event->start, TRUE);
  const int64_t ids[] = {track->pid, find_tid(csv->report, item), track->device, track->stream};
  for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
    append_number(line, ids[i], ids[i] != -1);
  append_number(line, (int64_t)event->correlation, event->correlation != 0);
  append_number(line, csv->ranks[track->process], csv->ranks[track->process] >= 0);
  append_text(line, item->label->domain);
  append_amount(line, item);
  if (event->args != csv->args_id) {
    wpl_args_to_json(csv->report, csv->args_id = event->args, csv->generator, csv->args);
    wpl_spreadsheet_prepare_json(csv->args);
  }
  append_text(line, csv->args->str);
  append_number(line, item->id, TRUE);
  append_context(line, wpl_export_context_read(csv->context, item));
  g_string_append_c(line, '\n');
  wpl_text_output_drain(csv->output);
}

void wpl_export_csv(WplExportJob *job, WplTextOutput *output)
{
  uint32_t n_tracks = wpl_report_n_tracks(job->report);
  g_autofree int64_t *ranks = g_new(int64_t, n_tracks + 1);
  for (WplTrackId id = 0; id <= n_tracks; id++)
    ranks[id] = wpl_track_rank(job->report, wpl_report_track(job->report, id));
  g_autoptr(GString) args = g_string_new(NULL);
  g_autoptr(WplExportContext) context = wpl_export_context_new(job->report);
  Csv csv = {job->report, output, ranks, wpl_json_new_appending(args), args, .context = context};
  GString *header = g_string_append(wpl_text_output_buffer(output), HEADER);
  for (size_t i = 0; i < WPL_N_CONTEXT_COLUMNS; i++)
    append_text(header, wpl_export_context_names[i]);
  g_string_append_c(header, '\n');
  wpl_export_walk_all(job, write_row, &csv);
  wpl_json_free(csv.generator);
}
