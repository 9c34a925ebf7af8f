/* The views whose rows are events. */
#include "analysis/kernel-launch.h"
#include "analysis/scope.h"
#include "analysis/sql/views.h"
#include "base/i18n.h"
#include "report/vocabulary.h"

static const WplLabel *label_of(const WplSqlRow *row)
{
  return wpl_report_label(row->report, row->event->label);
}

static gboolean is_of(const WplSqlRow *row, WplKindMask kinds)
{
  return (WPL_KIND_BIT(label_of(row)->kind) & kinds) != 0;
}

static WplCell read_kind(WplSqlRow *row, const WplSqlColumn *column)
{
  return WPL_TEXT_CELL(wpl_label_kind(label_of(row))->name);
}

static WplCell read_label_text(WplSqlRow *row, const WplSqlColumn *column)
{
  return WPL_TEXT_CELL(G_STRUCT_MEMBER(const char *, label_of(row), column->offset));
}

static WplCell read_time(WplSqlRow *row, const WplSqlColumn *column)
{
  return WPL_INT_CELL(G_STRUCT_MEMBER(int64_t, row->event, column->offset));
}

static WplCell read_duration(WplSqlRow *row, const WplSqlColumn *column)
{
  return WPL_INT_CELL(row->event->end - row->event->start);
}

static WplCell read_place(WplSqlRow *row, const WplSqlColumn *column)
{
  return wpl_id_cell(G_STRUCT_MEMBER(int64_t, row->track, column->offset));
}

/* A start/end range lies under its process, and has its thread among its arguments. */
static WplCell read_tid(WplSqlRow *row, const WplSqlColumn *column)
{
  if (row->track->type != WPL_TRACK_RANGES || row->track->thread)
    return wpl_id_cell(row->track->tid);
  return wpl_id_cell(
      wpl_args_int(wpl_args_cache_get(row->args, row->event->args), WPL_ARG_START_THREAD, -1));
}

static WplCell read_correlation(WplSqlRow *row, const WplSqlColumn *column)
{
  return wpl_correlation_cell(row->event);
}

static WplCell read_depth(WplSqlRow *row, const WplSqlColumn *column)
{
  return WPL_INT_CELL(row->ref.lane - row->track->first_lane);
}

static WplCell read_bytes(WplSqlRow *row, const WplSqlColumn *column)
{
  return wpl_label_kind(label_of(row))->amount == WPL_AMOUNT_BYTES
             ? WPL_INT_CELL(row->event->amount)
             : WPL_EMPTY_CELL;
}

static WplCell read_value(WplSqlRow *row, const WplSqlColumn *column)
{
  WplAmount amount = wpl_label_kind(label_of(row))->amount;
  return label_of(row)->kind == WPL_KIND_COUNTER ? WPL_REAL_CELL(row->event->value)
         : amount == WPL_AMOUNT_RETURN_VALUE     ? WPL_INT_CELL(row->event->amount)
         : amount == WPL_AMOUNT_CORE             ? wpl_id_cell(row->event->amount)
         : amount == WPL_AMOUNT_SEQUENCE && row->event->amount > 0
             ? WPL_INT_CELL(row->event->amount - 1)
             : WPL_EMPTY_CELL;
}

static WplCell read_unit(WplSqlRow *row, const WplSqlColumn *column)
{
  return WPL_TEXT_CELL(row->track->unit);
}

static WplCell read_event_id(WplSqlRow *row, const WplSqlColumn *column)
{
  return WPL_INT_CELL(wpl_event_id(row->ref));
}

static WplCell read_launch_id(WplSqlRow *row, const WplSqlColumn *column)
{
  const WplFound *launch =
      is_of(row, WPL_KINDS_GPU_WORK | WPL_KIND_BIT(WPL_KIND_SYNC)) ? wpl_sql_row_launch(row) : NULL;
  return launch ? WPL_INT_CELL(wpl_event_id(launch->ref)) : WPL_EMPTY_CELL;
}

static WplCell read_track_id(WplSqlRow *row, const WplSqlColumn *column)
{
  return WPL_INT_CELL(row->track->id);
}

static WplCell read_unfinished(WplSqlRow *row, const WplSqlColumn *column)
{
  return WPL_INT_CELL((row->event->flags & WPL_EVENT_UNFINISHED) != 0);
}

static WplCell read_frame_id(WplSqlRow *row, const WplSqlColumn *column)
{
  return row->event->stack ? WPL_INT_CELL(row->event->stack) : WPL_EMPTY_CELL;
}

static WplCell read_args(WplSqlRow *row, const WplSqlColumn *column)
{
  return wpl_sql_row_args_json(row, row->event->args);
}

static WplCell read_arg(WplSqlRow *row, const WplSqlColumn *column)
{
  return wpl_arg_cell(wpl_args_find(wpl_args_cache_get(row->args, row->event->args), column->name));
}

static gboolean find_occupancy(WplSqlRow *row, WplOccupancy *occupancy)
{
  WplArgsId gpu = wpl_report_track(row->report, row->track->gpu)->args;
  return wpl_occupancy_compute(wpl_args_cache_get(row->gpu_args, gpu),
                               wpl_args_cache_get(row->args, row->event->args), occupancy);
}

static WplCell read_occupancy_ratio(WplSqlRow *row, const WplSqlColumn *column)
{
  WplOccupancy occupancy;
  double ratio =
      find_occupancy(row, &occupancy) ? G_STRUCT_MEMBER(double, &occupancy, column->offset) : 0;
  return ratio > 0 ? WPL_REAL_CELL(ratio) : WPL_EMPTY_CELL;
}

static WplCell read_blocks_per_sm(WplSqlRow *row, const WplSqlColumn *column)
{
  WplOccupancy occupancy;
  return find_occupancy(row, &occupancy) ? WPL_INT_CELL(occupancy.blocks_per_sm) : WPL_EMPTY_CELL;
}

static WplCell read_occupancy_limit(WplSqlRow *row, const WplSqlColumn *column)
{
  WplOccupancy occupancy;
  const char *limit = find_occupancy(row, &occupancy) ? wpl_occupancy_limit_name(&occupancy) : NULL;
  return wpl_text_cell(limit);
}

static WplCell read_origin_text(WplSqlRow *row, const WplSqlColumn *column)
{
  const char *text = G_STRUCT_MEMBER(const char *, wpl_sql_row_origin(row), column->offset);
  return wpl_text_cell(text);
}

enum {
  SOURCE_FILE,
  SOURCE_LINE,
  SOURCE_FUNCTION,
  SOURCE_PRECISION
};

static WplCell read_source(WplSqlRow *row, const WplSqlColumn *column)
{
  const WplCodeLine *line = wpl_sql_row_origin(row)->line;
  if (!line)
    return WPL_EMPTY_CELL;
  const WplCell cells[] = {
      [SOURCE_FILE] = WPL_TEXT_CELL(line->file),
      [SOURCE_LINE] = WPL_INT_CELL(line->line),
      [SOURCE_FUNCTION] = WPL_TEXT_CELL(line->function),
      [SOURCE_PRECISION] = WPL_TEXT_CELL(wpl_code_line_precision(line)),
  };
  return cells[column->offset];
}

static WplCell read_step(WplSqlRow *row, const WplSqlColumn *column)
{
  uint64_t step = wpl_sql_row_step(row);
  return step ? WPL_INT_CELL(step) : WPL_EMPTY_CELL;
}

/* clang-format off */
#define KIND {"kind", "TEXT", read_kind, WPL_SQL_KEY_KIND}
#define LABEL_TEXT(field) {#field, "TEXT", read_label_text, .offset = offsetof(WplLabel, field)}
#define TIME(field, key) {#field, "INTEGER", read_time, key, offsetof(WplEvent, field)}
#define TIMES TIME(start, WPL_SQL_KEY_START), TIME(end, WPL_SQL_KEY_END), \
              {"duration", "INTEGER", read_duration}
#define PLACE(field, key) {#field, "INTEGER", read_place, key, offsetof(WplTrack, field)}
#define PID PLACE(pid, WPL_SQL_KEY_PID)
#define TID {"tid", "INTEGER", read_tid, WPL_SQL_KEY_TID}
#define DEVICE PLACE(device, WPL_SQL_KEY_DEVICE)
#define STREAM PLACE(stream, WPL_SQL_KEY_STREAM)
#define CORRELATION {"correlation", "INTEGER", read_correlation, WPL_SQL_KEY_CORRELATION}
#define BYTES {"bytes", "INTEGER", read_bytes}
#define ARG(key, type) {key, type, read_arg, .is_of_args = TRUE}
#define ORIGIN(name, field) {name, "TEXT", read_origin_text, .offset = offsetof(WplOrigin, field)}
#define SOURCE(name, type, part) {name, type, read_source, .offset = (part)}
#define CONTEXT ORIGIN("operator", operator_name), ORIGIN("shapes", shapes), \
                ORIGIN("types", types), ORIGIN("module", module), \
                SOURCE("source_file", "TEXT", SOURCE_FILE), \
                SOURCE("source_line", "INTEGER", SOURCE_LINE), \
                SOURCE("source_function", "TEXT", SOURCE_FUNCTION), \
                SOURCE("source_precision", "TEXT", SOURCE_PRECISION), {"step", "INTEGER", read_step}
#define RATIO(name, field) {name, "REAL", read_occupancy_ratio, \
                            .offset = offsetof(WplOccupancy, field), .is_of_args = TRUE}
#define ARGS {"args", "TEXT", read_args, .is_of_args = TRUE}
#define EVENT_ID {"event_id", "INTEGER", read_event_id, WPL_SQL_KEY_EVENT}
#define LAUNCH_ID {"launch_id", "INTEGER", read_launch_id}
#define TRACK_ID {"track_id", "INTEGER", read_track_id, WPL_SQL_KEY_TRACK}

static const WplSqlColumn event_columns[] = {
    KIND, LABEL_TEXT(name), TIMES, PID, TID, DEVICE, STREAM, CORRELATION,
    LABEL_TEXT(short_name), LABEL_TEXT(domain),
    {"depth", "INTEGER", read_depth},
    BYTES,
    {"value", "NUMERIC", read_value},
    EVENT_ID, LAUNCH_ID, TRACK_ID,
    {"frame_id", "INTEGER", read_frame_id},
    ARGS,
    {"unfinished", "INTEGER", read_unfinished},
};

static const WplSqlColumn kernel_columns[] = {
    LABEL_TEXT(name), LABEL_TEXT(short_name), TIMES, PID, DEVICE, STREAM, CORRELATION,
    ARG(WPL_ARG_GRID_X, "INTEGER"), ARG(WPL_ARG_GRID_Y, "INTEGER"), ARG(WPL_ARG_GRID_Z, "INTEGER"),
    ARG(WPL_ARG_BLOCK_X, "INTEGER"), ARG(WPL_ARG_BLOCK_Y, "INTEGER"),
    ARG(WPL_ARG_BLOCK_Z, "INTEGER"), ARG(WPL_ARG_REGISTERS, "INTEGER"),
    ARG(WPL_ARG_STATIC_SHARED, "INTEGER"), ARG(WPL_ARG_DYNAMIC_SHARED, "INTEGER"),
    {"blocks_per_sm", "INTEGER", read_blocks_per_sm, .is_of_args = TRUE},
    RATIO("occupancy", fraction),
    {"occupancy_limit", "TEXT", read_occupancy_limit, .is_of_args = TRUE},
    RATIO("waves", waves),
    EVENT_ID, LAUNCH_ID, TRACK_ID,
    CONTEXT,
    ARGS,
};

static const WplSqlColumn copy_columns[] = {
    KIND, LABEL_TEXT(name), TIMES, PID, DEVICE, STREAM, CORRELATION, BYTES,
    ARG(WPL_ARG_SOURCE_MEMORY, "TEXT"), ARG(WPL_ARG_DESTINATION_MEMORY, "TEXT"),
    EVENT_ID, LAUNCH_ID, TRACK_ID,
    CONTEXT,
};

static const WplSqlColumn counter_columns[] = {
    LABEL_TEXT(name), TIME(start, WPL_SQL_KEY_START),
    {"value", "REAL", read_value},
    {"unit", "TEXT", read_unit},
    PID, TID, DEVICE, EVENT_ID, TRACK_ID,
};
/* clang-format on */

const WplSqlView wpl_sql_events = {
    "events",      N_("Every event, of any kind"), event_columns, G_N_ELEMENTS(event_columns),
    WPL_KINDS_ALL,
};

const WplSqlView wpl_sql_kernels = {
    "kernels",
    N_("Kernels, with their launch shape and theoretical occupancy"),
    kernel_columns,
    G_N_ELEMENTS(kernel_columns),
    WPL_KIND_BIT(WPL_KIND_KERNEL),
};

const WplSqlView wpl_sql_copies = {
    "copies",         N_("Memory copies and memsets"), copy_columns, G_N_ELEMENTS(copy_columns),
    WPL_KINDS_MEMORY,
};

const WplSqlView wpl_sql_counters = {
    "counters",
    N_("The samples of counters; a value holds until the next one"),
    counter_columns,
    G_N_ELEMENTS(counter_columns),
    WPL_KIND_BIT(WPL_KIND_COUNTER),
};
