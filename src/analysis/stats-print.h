/* Statistics reports as text. */
#pragma once

#include "analysis/stats.h"
#include "table/print.h"

typedef struct {
  FILE *out;
  WplPrintOptions options;
  gboolean titled;        /* the report's title goes before its rows */
  gboolean even_if_empty; /* otherwise a report without rows prints nothing */
  gboolean set_apart;     /* an empty line goes before the first */
  gboolean by_rank;
  const char *range; /* nullable; see wpl_stats_run_by_rank() */
  WplJson *document; /* nullable; takes the rows, under `key`, in place of `out` */
  const char *key;
  gboolean as_batches; /* of table/batches.h, in place of the format */
} WplStatsOutput;

/* Fails when cancelled, or if the report is damaged. */
gboolean wpl_stats_print(const WplStatsReport *stats, const WplStatsRequest *request,
                         const WplStatsOutput *output, uint64_t *n_rows, GError **error);

/* Prints each default report that has rows, under its title, as a table that fits `out`. */
gboolean wpl_stats_print_defaults(WplReport *report, FILE *out, GError **error);
