/* Runs the rules on one piece of evidence, and weighs what they propose. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "diagnosis/evidence.h"

#define WPL_EXPOSED_COMMUNICATION "exposed-communication"

/* Fills `findings`, from wpl_findings_new(), in order of rank, and `note`. The more inquiries a
 * diagnosis makes, the less each replays. It returns how much of the judged time is the
 * profiler's cost; 0 where the trace can't tell. */
int64_t wpl_inquire(const WplEvidence *evidence, size_t n_inquiries, const WplProgress *progress,
                    GArray *findings, GString *note);

/* An array of WplFinding that owns their `summary`, `cure`, `gain`, `saving` and `source`. */
GArray *wpl_findings_new(void);

/* For sorting: the highest rank first. */
int wpl_findings_compare(const void *first, const void *second);
