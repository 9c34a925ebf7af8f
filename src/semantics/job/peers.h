/* The other ranks' part in one collective or message. */
#pragma once

#include "base/progress.h"
#include "report/links.h"

/* Appends to `found` (of WplFound) the kernels or MPI calls that take part in the same as `own`. It
 * appends none where that is not sure. It reads about two seconds of each rank. */
void wpl_collective_peers(WplReport *report, const WplFound *own, GArray *found,
                          const WplProgress *progress);
