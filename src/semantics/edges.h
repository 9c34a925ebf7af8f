/* What an event had to wait for. GPU work waits for its launch, and the steps of a flow for each
 * other; report/links.h finds those by their ids. The edges here need time or meaning too. */
#pragma once

#include "report/links.h"
#include "semantics/code-lines.h"
#include "semantics/meaning.h"

/* What the driver's record of a synchronization, or of a stream's wait for an event, says. */
typedef struct {
  WplTrackId gpu;
  int64_t stream; /* that is waited for, or that waits for the event; -1 if unknown */
  /* The event's stream, and the correlation of the call that recorded it; -1 and 0 if unknown. */
  int64_t event_stream;
  uint64_t record;
} WplAwaited;

/* From the arguments of an event of a SYNC track. */
WplAwaited wpl_edge_awaited(const WplTrack *track, const WplArgs *args);

/* Whether a call that means `call` returns only when its copy has been made, or staged. */
gboolean wpl_edge_copy_blocks(WplMeaning call, const WplLabel *label, const WplEvent *copy,
                              const WplArgs *args);

/* Whether a call that allocates or frees first waits for all of the GPU's work. */
gboolean wpl_edge_allocation_waits(const WplLabel *call);

/* Whether an OS call of `thread` is a data loader's wait for its workers. Without Python's frames
 * or a loader's range, any wait of Python's is taken for one in a program that has such workers. */
gboolean wpl_edge_awaits_workers(WplLinks *links, WplCodeLines *lines, WplTrackId thread,
                                 const WplEvent *call);

/* Whether a range holds little else than such a wait, for traces that have no OS calls. */
gboolean wpl_edge_range_awaits_workers(WplReport *report, WplLabelId range);

/* Whether an OS call waits for a lock, or by its stack for Python's GIL. */
gboolean wpl_edge_awaits_lock(WplReport *report, const WplEvent *call);
/* Whether a wait with this stack is for a Lock or RLock of Python's, whose holder is not known. */
gboolean wpl_edge_awaits_python_lock(WplReport *report, WplStackId id);

/* For a call on `lane` that synchronizes: of its process's GPU work that was launched before it,
 * the last to end while it waited; on its GPU and stream, and before its event was recorded, where
 * the trace has those. */
gboolean wpl_edge_synchronization(WplLinks *links, WplLaneId lane, const WplEvent *call,
                                  WplFound *work);

/* For a wait of `process` for a lock, given its arguments: the thread that held it, or 0. */
WplTrackId wpl_edge_lock_holder(const WplReport *report, WplTrackId process, const WplArgs *args);
