/* The files of a parallel job, opened as one report: whose each is, and how well their clocks
 * agree. Parts are aligned by the time of day that each recorded, and are never moved further. */
#pragma once

#include "report/report.h"

/* The lowest rank among a part's processes, or -1. */
int64_t wpl_part_rank(WplReport *report, const WplPart *part);

/* UTC nanoseconds at the report's time 0. FALSE if no part says. */
gboolean wpl_report_epoch(const WplReport *report, int64_t *epoch);

/* What is known about a part's clock against that of the reference, the first part that has one. */
typedef enum {
  WPL_CLOCK_REFERENCE,
  WPL_CLOCK_SAME_HOST,
  WPL_CLOCK_MEASURED,  /* bounded by collectives, which no rank leaves before all have come */
  WPL_CLOCK_STATED,    /* bounded by the errors that the two hosts reported for their clocks */
  WPL_CLOCK_UNCHECKED, /* as good as the hosts' clocks, of which nothing is known */
  WPL_CLOCK_NONE,      /* the part has no time of day, and keeps its own times */
} WplClockBasis;

typedef struct {
  WplClockBasis basis;
  int64_t error; /* the most that it can be off, in ns; -1 where that is unknown */
} WplClock;

/* Costs a few milliseconds at most. */
WplClock wpl_part_clock(WplReport *report, const WplPart *part);

const char *wpl_clock_basis_name(WplClockBasis basis); /* for JSON: "same_host" */
/* Translated and short: "clock ±12 µs". The caller frees it. */
char *wpl_clock_describe(WplClock clock);
