#include "analysis/sql/views.h"
#include "base/text.h"
#include "table/json.h"

WplSqlRow wpl_sql_row_make(WplReport *report, WplStepIndex **steps)
{
  return (WplSqlRow){
      .report = report,
      .steps = steps,
      .links = wpl_links_new(report),
      .args = wpl_args_cache_new(report),
      .gpu_args = wpl_args_cache_new(report),
  };
}

void wpl_sql_row_clear(WplSqlRow *row)
{
  wpl_links_free(row->links);
  wpl_args_cache_free(row->args);
  wpl_args_cache_free(row->gpu_args);
  g_free(row->text);
  g_clear_pointer(&row->origins, wpl_origins_free);
  g_clear_pointer(&row->lines, wpl_code_lines_free);
}

const WplFound *wpl_sql_row_launch(WplSqlRow *row)
{
  if (!wpl_event_ref_equal(row->launch_ref, row->ref))
    row->has_launch = wpl_links_launch(row->links, row->ref.lane, row->event, &row->launch);
  row->launch_ref = row->ref;
  return row->has_launch ? &row->launch : NULL;
}

const WplOrigin *wpl_sql_row_origin(WplSqlRow *row)
{
  if (wpl_event_ref_equal(row->origin_ref, row->ref))
    return row->origin;
  if (!row->origins) {
    row->lines = wpl_code_lines_new(row->report);
    row->origins = wpl_origins_new(row->report, row->lines, WPL_SPAN_ALL);
  }
  row->origin_ref = row->ref;
  return row->origin = wpl_origin_of_work(row->origins, row->event, wpl_sql_row_launch(row));
}

/* A cell of text that the row takes over, and frees at the next such cell. */
static WplCell keep_text(WplSqlRow *row, char *text)
{
  g_free(row->text);
  row->text = text;
  return WPL_TEXT_CELL(text);
}

static void write_args(FILE *out, const void *data)
{
  const WplArgs *args = data;
  g_autoptr(WplJson) json = wpl_json_new(out, FALSE);
  wpl_json_begin_object(json, NULL);
  for (size_t i = 0; i < args->n_items; i++) {
    const WplArg *arg = &args->items[i];
    if (arg->type == WPL_ARG_TEXT) {
      wpl_json_text(json, arg->key, arg->text);
    } else if (arg->type == WPL_ARG_DOUBLE) {
      wpl_json_real(json, arg->key, arg->real);
    } else {
      g_autofree char *literal = wpl_arg_to_text(arg);
      wpl_json_number(json, arg->key, literal);
    }
  }
  wpl_json_end_object(json);
}

WplCell wpl_sql_row_args_json(WplSqlRow *row, WplArgsId args)
{
  if (!args)
    return WPL_EMPTY_CELL;
  return keep_text(row, wpl_text_capture(write_args, wpl_args_cache_get(row->args, args)));
}
