/* Records MPI's calls. Only libwarpline-collector-mpi.so has this folder, so that a program meets
 * MPI's names only under `-t mpi`.
 *
 * All of MPI's parameters are integers or pointers, so one kind of stand-in serves every function:
 * it hands on as many machine words as the longest takes. A row in functions.c says which word is
 * what, and names the recorder that describes the call. */
#pragma once

#include "collector/event.h"
#include "collector/mpi/communicators.h"
#include "wire/mpi.h"

#define WPL_MPI_N_WORDS 12

/* The letters of a signature, which has "." for any other parameter. */
typedef enum {
  WPL_MPI_COMM = 'c',
  WPL_MPI_NEW_COMM = 'C', /* a pointer; also to one that is freed */
  WPL_MPI_BUFFER = 'b',   /* the one that may be MPI_IN_PLACE */
  WPL_MPI_SEND_COUNT = 'n',
  WPL_MPI_RECEIVE_COUNT = 'N',
  WPL_MPI_SEND_COUNTS = 'v',
  WPL_MPI_RECEIVE_COUNTS = 'V',
  WPL_MPI_SEND_TYPE = 't',
  WPL_MPI_RECEIVE_TYPE = 'T',
  WPL_MPI_SEND_TYPES = 'w',
  WPL_MPI_RECEIVE_TYPES = 'W',
  WPL_MPI_DESTINATION = 'p',
  WPL_MPI_SOURCE = 'P',
  WPL_MPI_SEND_TAG = 'g',
  WPL_MPI_RECEIVE_TAG = 'G',
  WPL_MPI_ROOT = 'r',
  WPL_MPI_MESSAGE = 'm',
  WPL_MPI_STATUSES = 's',
  WPL_MPI_FLAG = 'f',
  WPL_MPI_NEW_REQUEST = 'q',
  WPL_MPI_NEW_PERSISTENT_REQUEST = 'Q',
  WPL_MPI_REQUESTS = 'R',
  WPL_MPI_N_REQUESTS = 'k', /* without it there is one */
  WPL_MPI_INDEXES = 'i',
  WPL_MPI_N_INDEXES = 'I', /* without it there is one */
} WplMpiRole;

typedef struct WplMpiCall WplMpiCall;

/* Calls wpl_mpi_forward() once, and then wpl_mpi_write_call() or wpl_mpi_count_poll(). */
typedef void WplMpiRecorder(WplMpiCall *call);

typedef struct {
  const char *symbol;
  const char *name; /* in a report */
  const char *signature;
  WplMpiRecorder *record;
  int variant; /* for the recorder */
  bool has_large_counts;
  void *stand_in;
  void *_Atomic next;
  uint8_t places['z' - 'A' + 1]; /* by role, from 1; set before `next` */
} WplMpiFunction;

struct WplMpiCall {
  const WplMpiFunction *function;
  long *words;      /* the parameters, from 1; word 0 is 0 */
  WplMpiComm *comm; /* nullable */
  int64_t start, end;
  int result, code; /* the latter is errno */
  WplArguments arguments;
  /* private */
  size_t opening_size; /* of the arguments that the opening has */
  bool is_open, is_rewritten;
};

/* What each stand-in does. */
int wpl_mpi_call(WplMpiFunction *function, long *words, const void *caller);
/* Makes the function ready to be called. */
void wpl_mpi_function_bind(WplMpiFunction *function, void *next);

static inline bool wpl_mpi_has(const WplMpiCall *call, WplMpiRole role)
{
  return call->function->places[role - 'A'];
}

/* 0 for one that the function lacks. */
static inline long wpl_mpi_word(const WplMpiCall *call, WplMpiRole role)
{
  return call->words[call->function->places[role - 'A']];
}

static inline void *wpl_mpi_pointer(const WplMpiCall *call, WplMpiRole role)
{
  void *pointer;
  memcpy(&pointer, &call->words[call->function->places[role - 'A']], sizeof pointer);
  return pointer;
}

static inline int64_t wpl_mpi_count_word(const WplMpiCall *call, WplMpiRole role)
{
  long word = wpl_mpi_word(call, role);
  return call->function->has_large_counts ? word : (int)word;
}

/* The statuses that the call will fill in: the program's, or `room` if it ignores them. */
static inline char *wpl_mpi_ask_for_statuses(WplMpiCall *call, char *room)
{
  if (room && wpl_mpi_has(call, WPL_MPI_STATUSES) &&
      wpl_mpi_word(call, WPL_MPI_STATUSES) == wpl_mpi.no_status)
    call->words[call->function->places[WPL_MPI_STATUSES - 'A']] = (long)room;
  return wpl_mpi_pointer(call, WPL_MPI_STATUSES);
}

/* Inlined, so that the key's length is known when compiling. */
__attribute__((always_inline)) static inline void wpl_mpi_add(WplArguments *arguments,
                                                              const char *key, int64_t value)
{
  size_t size = 1 + strlen(key) + 1 + sizeof value;
  if (size > arguments->capacity - arguments->size)
    return;
  char *next = arguments->data + arguments->size;
  *next++ = WPL_ARGUMENT_SIGNED;
  memcpy(mempcpy(next, key, strlen(key) + 1), &value, sizeof value);
  arguments->size += size;
}

__attribute__((always_inline)) static inline void
wpl_mpi_add_if_known(WplArguments *arguments, const char *key, int64_t value)
{
  if (value >= 0)
    wpl_mpi_add(arguments, key, value);
}

/* Makes the call. One that may wait for another rank is first opened with the arguments so far, in
 * case it never returns. True if it succeeds. */
bool wpl_mpi_forward(WplMpiCall *call);
/* Withdraws the arguments after the first `size` bytes, also from the opening. */
void wpl_mpi_keep_arguments(WplMpiCall *call, size_t size);
void wpl_mpi_write_call(WplMpiCall *call);
/* In its place, for a test that found nothing. */
void wpl_mpi_count_poll(WplMpiCall *call);
/* The same for one that needs no arguments, since it only lengthens a run of them. Else false. */
bool wpl_mpi_count_plain_poll(const WplMpiCall *call);

/* The recorders. */
WplMpiRecorder wpl_mpi_record_init, wpl_mpi_record_finalize, wpl_mpi_record_comm_free,
    wpl_mpi_record_new_comm, wpl_mpi_record_collective, wpl_mpi_record_message,
    wpl_mpi_record_probe, wpl_mpi_record_matched_receive, wpl_mpi_record_start,
    wpl_mpi_record_completion, wpl_mpi_record_request_free;

/* The variants of wpl_mpi_record_new_comm(). */
enum {
  WPL_MPI_BY_ALL,    /* the parent's members all call it */
  WPL_MPI_AS_COPY,   /* likewise */
  WPL_MPI_BY_GROUP,  /* only the new members do */
  WPL_MPI_AS_BRIDGE, /* the members of two parents do */
};

/* Of wpl_mpi_record_collective(). */
enum {
  WPL_MPI_BARRIER,
  WPL_MPI_BROADCAST,
  WPL_MPI_REDUCE,
  WPL_MPI_GATHER,
  WPL_MPI_SCATTER,
  WPL_MPI_ALL_REDUCE,
  WPL_MPI_ALL_GATHER,
  WPL_MPI_ALL_TO_ALL,
  WPL_MPI_REDUCE_SCATTER,
  WPL_MPI_SCAN,
  WPL_MPI_EXCLUSIVE_SCAN,
  WPL_MPI_NEIGHBORS,
};

/* Of the others. A test returns at once, and may find nothing. */
#define WPL_MPI_TEST (-1)

/* Leads the calls of MPI 4's functions, from the files that are loaded by now, to their stand-ins.
 */
void wpl_mpi_redirect(void);
