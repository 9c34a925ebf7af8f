/* MPI's calls, and its messages from their sends to their receives.
 *
 * Both ends number the messages that have one communicator, sender, receiver and tag. So joining
 * them needs no common clock, and ranks may have been recorded at different times and in different
 * files. Whatever is not sure stays unjoined. wire/mpi.h names the arguments. */
#pragma once

#include "base/progress.h"
#include "semantics/meaning.h"
#include "wire/mpi.h"

/* As nsys sorts them. */
typedef enum {
  WPL_MPI_CALL_POINT_TO_POINT,
  WPL_MPI_CALL_COLLECTIVE,
  WPL_MPI_CALL_START_OR_WAIT, /* or test */
  WPL_MPI_CALL_OTHER,
} WplMpiCallKind;

WplMpiCallKind wpl_mpi_call_kind(WplMeaning meaning, const WplArgs *args);

typedef struct {
  WplEventRef ref; /* lane 0 if it is not in the report */
  WplSpan span;
} WplMessageCall;

/* One rank's part in a message. For a blocking send or receive, the two calls are one. */
typedef struct {
  WplMessageCall posting, completing;
} WplMessageEnd;

typedef struct {
  int64_t communicator;
  int32_t sender, receiver; /* world ranks */
  int32_t tag; /* this and the sender may be WPL_MPI_ANY in a receive that never completed */
} WplChannel;

typedef struct {
  WplChannel channel;
  int64_t bytes;               /* -1 where unknown */
  WplSpan span;                /* of all its calls */
  WplMessageEnd send, receive; /* one is unknown if they could not be joined */
} WplMessage;

/* A send or a receive. */
typedef struct {
  WplChannel channel;
  gboolean is_receive : 1, is_cancelled : 1;
  int64_t number; /* -1 where unknown or in doubt */
  int64_t request, bytes;
  WplMessageEnd calls;
} WplMessageSide;

/* An array of WplMessageSide: those of one process, as a capture of `span` would have them. If
 * cancelled, it has only some. */
GArray *wpl_message_sides_read(WplReport *report, WplTrackId process, WplSpan span,
                               const WplProgress *progress);

/* An array of WplMessage, by start. NULL if cancelled. It reads every MPI call, on all cores. An
 * imported trace has none, since it lacks the numbers. */
GArray *wpl_messages_find(WplReport *report, const WplProgress *progress);
