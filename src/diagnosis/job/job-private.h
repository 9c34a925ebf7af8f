#pragma once

#include "diagnosis/job/job.h"

WplCause wpl_job_find_cause(const WplJob *job, const WplStraggler *straggler);

WplStandstill wpl_job_find_standstill(const WplJob *job);
/* The rank's earliest unfinished collective; NULL with none. */
const WplCollective *wpl_log_unfinished(const WplCommLog *log);

/* How many steps the rank's judged time holds; 0 with too few to count by. */
uint64_t wpl_summary_count_steps(const WplRankSummary *summary);

const char *wpl_cause_name(const WplCause *cause); /* for JSON: "blocked" */

/* job-words.c. These are translated and printable, and the caller frees them. */
char *wpl_job_list_ranks(const WplJob *job, const GArray *indices);
char *wpl_call_communicator_name(const WplCommCall *call);
char *wpl_call_describe(const WplCommCall *call);
char *wpl_call_describe_place(const WplCommCall *call); /* with its communicator */
