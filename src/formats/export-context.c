#include "formats/export-context.h"

#include "report/event-id.h"
#include "semantics/origins.h"
#include "semantics/steps/index.h"

const char *const wpl_export_context_names[WPL_N_CONTEXT_COLUMNS] = {
    "launch_id",   "operator",        "shapes",           "types", "module", "source_file",
    "source_line", "source_function", "source_precision", "step",
};

struct WplExportContext {
  WplReport *report;
  WplLinks *links;
  WplCodeLines *lines;
  WplOrigins *origins;
  WplStepIndex *steps; /* made at the first need */
  WplCell cells[WPL_N_CONTEXT_COLUMNS];
};

WplExportContext *wpl_export_context_new(WplReport *report)
{
  WplExportContext *context = g_new(WplExportContext, 1);
  WplCodeLines *lines = wpl_code_lines_new(report);
  *context = (WplExportContext){report, wpl_links_new(report), lines,
                                wpl_origins_new(report, lines, WPL_SPAN_ALL)};
  return context;
}

void wpl_export_context_free(WplExportContext *context)
{
  g_clear_pointer(&context->steps, wpl_step_index_free);
  wpl_origins_free(context->origins);
  wpl_code_lines_free(context->lines);
  wpl_links_free(context->links);
  g_free(context);
}

static void fill_origin(WplCell *cells, const WplOrigin *origin)
{
  cells[WPL_CONTEXT_OPERATOR] = wpl_text_cell(origin->operator_name);
  cells[WPL_CONTEXT_SHAPES] = wpl_text_cell(origin->shapes);
  cells[WPL_CONTEXT_TYPES] = wpl_text_cell(origin->types);
  cells[WPL_CONTEXT_MODULE] = wpl_text_cell(origin->module);
  if (!origin->line)
    return;
  cells[WPL_CONTEXT_SOURCE_FILE] = wpl_text_cell(origin->line->file);
  cells[WPL_CONTEXT_SOURCE_LINE] = WPL_INT_CELL(origin->line->line);
  cells[WPL_CONTEXT_SOURCE_FUNCTION] = wpl_text_cell(origin->line->function);
  cells[WPL_CONTEXT_SOURCE_PRECISION] = wpl_text_cell(wpl_code_line_precision(origin->line));
}

const WplCell *wpl_export_context_read(WplExportContext *context, const WplExportItem *item)
{
  gboolean is_work = (WPL_KIND_BIT(item->label->kind) & WPL_KINDS_GPU_WORK) != 0;
  if (!is_work && item->label->kind != WPL_KIND_SYNC)
    return NULL;
  WplCell *cells = memset(context->cells, 0, sizeof context->cells);
  WplFound launch;
  gboolean has_launch = wpl_links_launch(context->links, item->lane, item->event, &launch);
  if (has_launch)
    cells[WPL_CONTEXT_LAUNCH_ID] = WPL_INT_CELL(wpl_event_id(launch.ref));
  if (!is_work)
    return cells;
  fill_origin(cells,
              wpl_origin_of_work(context->origins, item->event, has_launch ? &launch : NULL));
  if (!context->steps)
    context->steps = wpl_step_index_new(context->report);
  uint64_t step = wpl_step_index_number_at(context->steps, item->track, item->event->start);
  if (step)
    cells[WPL_CONTEXT_STEP] = WPL_INT_CELL(step);
  return cells;
}
