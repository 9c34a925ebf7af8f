/* The view `steps` */
#include "analysis/sql/views.h"

#include "base/i18n.h"

static WplStepIndex *get_steps(WplSqlRow *row)
{
  if (!*row->steps)
    *row->steps = wpl_step_index_new(row->report);
  return *row->steps;
}

static uint64_t count_steps(WplSqlRow *row)
{
  return wpl_step_index_count(get_steps(row));
}

uint64_t wpl_sql_row_step(WplSqlRow *row)
{
  return wpl_step_index_number_at(get_steps(row), row->track, row->event->start);
}

enum {
  STEP,
  PHASE,
  START,
  END,
  DURATION,
  DEVICE,
  PID,
  RANK
};

static WplCell read_step(WplSqlRow *row, const WplSqlColumn *column)
{
  const WplIndexedStep *mark = wpl_step_index_row(*row->steps, row->number);
  const WplTrack *process = wpl_report_track(row->report, mark->steps->process);
  if (column->offset == RANK)
    return wpl_id_cell(wpl_track_rank(row->report, process));
  WplSpan span = mark->step.span;
  const WplCell cells[] = {
      [STEP] = WPL_INT_CELL(mark->step.number),
      [PHASE] = WPL_TEXT_CELL(mark->step.phase->name),
      [START] = WPL_INT_CELL(span.start),
      [END] = WPL_INT_CELL(span.end),
      [DURATION] = WPL_INT_CELL(span.end - span.start),
      [DEVICE] = wpl_id_cell(wpl_report_track(row->report, mark->steps->gpu)->device),
      [PID] = wpl_id_cell(process->pid),
  };
  return cells[column->offset];
}

static const WplSqlColumn columns[] = {
    {"step", "INTEGER", read_step, .offset = STEP},
    {"phase", "TEXT", read_step, .offset = PHASE},
    {"start", "INTEGER", read_step, .offset = START},
    {"end", "INTEGER", read_step, .offset = END},
    {"duration", "INTEGER", read_step, .offset = DURATION},
    {"device", "INTEGER", read_step, .offset = DEVICE},
    {"pid", "INTEGER", read_step, .offset = PID},
    {"rank", "INTEGER", read_step, .offset = RANK},
};

const WplSqlView wpl_sql_steps = {"steps", N_("The steps of each process on each GPU"), columns,
                                  G_N_ELEMENTS(columns), .count = count_steps};
