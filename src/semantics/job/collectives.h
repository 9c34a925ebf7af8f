/* Reads a rank's communication from a report. */
#pragma once

#include "base/progress.h"
#include "semantics/job/comm-log.h"
#include "semantics/job/ranks.h"

/* It knows which of a report's labels communicate. Any thread may use it. */
typedef struct WplCollectiveReader WplCollectiveReader;

WplCollectiveReader *wpl_collective_reader_new(WplReport *report);
void wpl_collective_reader_free(WplCollectiveReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplCollectiveReader, wpl_collective_reader_free)

/* The log of what touches `span`. Each collective counts as blocking for all of its time, and there
 * are no keys of messages yet. */
WplCommLog *wpl_collectives_read(WplCollectiveReader *reader, const WplRank *rank, WplSpan span,
                                 const WplProgress *progress);
/* Adds those keys. It reads the rank's MPI calls within `span` once more. */
void wpl_collectives_read_messages(WplReport *report, const WplRank *rank, WplSpan span,
                                   WplCommLog *log, const WplProgress *progress);

/* Both, for each of `ranks` (of WplRank): an array of WplCommLog that frees them. */
GPtrArray *wpl_collectives_read_all(WplCollectiveReader *reader, const GArray *ranks, WplSpan span,
                                    const WplProgress *progress);

/* At most `count` from near the start of each of `lanes` (of WplLaneId), in a few milliseconds. */
WplCommLog *wpl_collectives_read_first(WplReport *report, const GArray *lanes, size_t count);
