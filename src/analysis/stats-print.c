#include "analysis/stats-print.h"

#include "base/i18n.h"
#include "table/batches.h"

typedef struct {
  WplRowSink sink;
  const WplStatsOutput *output;
  const WplStatsReport *stats;
  WplReport *report;
  WplTable *columns; /* a table without rows, kept until the first row comes */
  WplRowSink *printer;
  uint64_t n_rows;
} Section;

static void begin(WplRowSink *sink, const WplColumn *columns, size_t n_columns)
{
  ((Section *)sink)->columns = wpl_table_new(columns, n_columns);
}

static gboolean add(WplRowSink *sink, const WplRow *row)
{
  Section *section = (Section *)sink;
  const WplStatsOutput *output = section->output;
  WplRowSink *printer = section->printer;
  if (section->n_rows++ == 0) {
    /* A summary of what survived in a damaged report would only mislead. */
    if (section->report && !wpl_report_check(section->report, NULL))
      return FALSE;
    if (output->set_apart)
      fputc('\n', output->out);
    if (output->titled)
      fprintf(output->out, "%s (%s)\n\n", _(section->stats->title), section->stats->name);
    wpl_table_send(section->columns, printer);
  }
  return printer->add(printer, row);
}

gboolean wpl_stats_print(const WplStatsReport *stats, const WplStatsRequest *request,
                         const WplStatsOutput *output, uint64_t *n_rows, GError **error)
{
  WPL_UNTRANSLATED_IF(output->options.format != WPL_FORMAT_TABLE || output->as_batches);
  g_autoptr(WplPrinter) printer =
      output->document ? wpl_printer_new_in_json(output->document, output->key, &output->options)
                       : wpl_printer_new(output->out, &output->options);
  g_autoptr(WplBatches) batches = output->as_batches ? wpl_batches_new(output->out) : NULL;
  Section section = {{begin, add},
                     output,
                     stats,
                     request->report,
                     .printer = batches ? wpl_batches_sink(batches) : wpl_printer_sink(printer)};
  gboolean done = output->by_rank
                      ? wpl_stats_run_by_rank(stats, request, output->range, &section.sink, error)
                      : stats->run(request, &section.sink, error);
  if (done && section.n_rows == 0 && output->even_if_empty)
    wpl_table_send(section.columns, section.printer);
  wpl_printer_finish(printer);
  g_clear_pointer(&section.columns, wpl_table_unref);
  *n_rows = section.n_rows;
  return done && (!request->report || wpl_report_check(request->report, error)) &&
         (!batches || wpl_batches_finish(batches, error));
}

gboolean wpl_stats_print_defaults(WplReport *report, FILE *out, GError **error)
{
  WplStatsRequest request = {report, WPL_SCOPE_ALL};
  WplStatsOutput output = {out, {.width = wpl_terminal_width(out)}, .titled = TRUE};
  for (const WplStatsReport *const *stats = wpl_stats_reports; (*stats)->is_default; stats++) {
    uint64_t n_rows;
    if (!wpl_stats_print(*stats, &request, &output, &n_rows, error))
      return FALSE;
    output.set_apart |= n_rows > 0;
  }
  return TRUE;
}
