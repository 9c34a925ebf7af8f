/* The groups of C tests. They share the report's fixture. */
#pragma once

#include "report/fixture.h"
#include "table/table.h"

void add_detail_tests(void);
void add_figure_tests(void);
void add_kernel_tests(void);
void add_median_tests(void);

static inline double number_at(const WplTable *table, size_t row, size_t column)
{
  return wpl_cell_number(&wpl_table_row(table, row)->cells[column]);
}

static inline void add_event(WplWriter *writer, WplTrackId track, WplEvent event)
{
  wpl_writer_add(writer, track, &event);
}
