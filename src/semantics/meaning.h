/* What a name tells: what a call, a range or a sampled function does, and which family a kernel is
 * of. All of it comes from the rows of name-table.c, so that no other code looks at a name's text.
 * Any thread may ask. */
#pragma once

#include "report/report.h"

typedef enum {
  WPL_DOES_OTHER,
  WPL_DOES_LAUNCH,
  WPL_DOES_GRAPH_LAUNCH,
  WPL_DOES_SYNC, /* blocks until the GPU has done some work */
  WPL_DOES_BLOCKING_COPY,
  WPL_DOES_ASYNC_COPY,
  WPL_DOES_ALLOCATE, /* or free */
  WPL_DOES_LOAD_CODE,
  WPL_DOES_POLL, /* asks and returns at once, or spins */
  WPL_DOES_LOCK,
  WPL_DOES_WAIT, /* blocks for another thread or process */
  WPL_DOES_SLEEP,
  WPL_DOES_READ,
  WPL_DOES_WRITE,
  WPL_DOES_FETCH_INPUT, /* a framework's data loader */
  WPL_DOES_COMMUNICATE, /* on the host; a kernel has WPL_FAMILY_COMMUNICATION instead */
  WPL_DOES_DRIVER_WORK, /* listed as overhead, but done without a profiler too */
  /* Of a kernel */
  WPL_DOES_BACKPROPAGATE,
  WPL_DOES_UPDATE_WEIGHTS,
} WplBehaviour;

typedef enum {
  WPL_FAMILY_OTHER,
  WPL_FAMILY_MATRIX_PRODUCT,
  WPL_FAMILY_ATTENTION,
  WPL_FAMILY_CONVOLUTION,
  WPL_FAMILY_ELEMENTWISE,
  WPL_FAMILY_REDUCTION,
  WPL_FAMILY_COMMUNICATION,
  WPL_N_FAMILIES,
} WplFamily;

typedef enum {
  WPL_COMM_UNKNOWN, /* also of what does not communicate */
  /* No rank finishes these before all have come. */
  WPL_COMM_ALL_REDUCE,
  WPL_COMM_ALL_GATHER,
  WPL_COMM_REDUCE_SCATTER,
  WPL_COMM_ALL_TO_ALL,
  WPL_COMM_BARRIER,
  /* These have a root, and a rank that only sends may finish early. */
  WPL_COMM_BROADCAST,
  WPL_COMM_REDUCE,
  WPL_COMM_GATHER,
  WPL_COMM_SCATTER,
  WPL_COMM_POINT_TO_POINT,
  WPL_COMM_SCAN,     /* a rank needs only those before it */
  WPL_COMM_REQUESTS, /* starts, tests or waits for operations that other calls have set up */
} WplCommOperation;

typedef enum {
  /* Of a GPU call */
  WPL_TRAIT_MOVES_MEMORY = 1 << 0, /* copies or sets it */
  WPL_TRAIT_ON_STREAM = 1 << 1,    /* a synchronization with one stream */
  WPL_TRAIT_ON_EVENT = 1 << 2,     /* a synchronization with a CUDA event */
  WPL_TRAIT_ORDERS_STREAMS = 1 << 3,
  WPL_TRAIT_STARTS_PROFILER = 1 << 4,
  /* Of an OS call */
  WPL_TRAIT_ENDLESS = 1 << 5, /* has no time limit, and only another thread or process ends it */
  WPL_TRAIT_STARTS_THREAD = 1 << 6,
  WPL_TRAIT_JOINS_THREAD = 1 << 7,
  WPL_TRAIT_AWAITS_CHILD = 1 << 8,
  /* Of a call that communicates: it only begins the operation. */
  WPL_TRAIT_NONBLOCKING = 1 << 9,
  /* Of a function on a stack: it waits for Python's global interpreter lock. */
  WPL_TRAIT_TAKES_GIL = 1 << 10,
  /* Of a GPU call: it allocates or frees the host's pinned memory. */
  WPL_TRAIT_PINS_MEMORY = 1 << 11,
  /* Of a shared library */
  WPL_TRAIT_PYTHON = 1 << 12, /* the interpreter, which may be the program itself */
  /* Of a GPU call: between the two, launches build a graph and run nothing. */
  WPL_TRAIT_BEGINS_CAPTURE = 1 << 13,
  WPL_TRAIT_ENDS_CAPTURE = 1 << 14,
  /* Of a range: a framework marks each step with it; or its name has a word for a step. */
  WPL_TRAIT_IS_STEP = 1 << 15,
  WPL_TRAIT_SAYS_STEP = 1 << 16,
} WplTraits;

/* All zeros where the name tells nothing. */
typedef struct {
  WplBehaviour behaviour : 5;
  WplFamily family : 4;
  WplCommOperation operation : 4;
  WplTraits traits : 18;
} WplMeaning;

/* The report keeps these answers, so each but the first costs a few nanoseconds. */
WplMeaning wpl_label_meaning(WplReport *report, WplLabelId label);
WplMeaning wpl_frame_meaning(WplReport *report, WplStackId frame);

/* These search the table each time. A shared library is named without its folder. */
WplMeaning wpl_meaning_of(const WplLabel *label);
WplMeaning wpl_meaning_of_module(const char *module);
/* From any text that names one, such as "_allgather_base" or "nccl:all_reduce". */
WplCommOperation wpl_comm_operation_named(const char *text);

/* For the agent, which has no table: the shell patterns, in lower case, of ranges that mark steps.
 */
GPtrArray *wpl_step_range_patterns(void);

static inline gboolean wpl_communicates(WplMeaning meaning)
{
  return meaning.behaviour == WPL_DOES_COMMUNICATE || meaning.family == WPL_FAMILY_COMMUNICATION;
}

/* Also true of the ranges that only start a collective, which others then carry out. */
gboolean wpl_label_is_about_communication(const WplLabel *label);

/* Whether the kernel, call or range cannot end before every rank has come. */
static inline gboolean wpl_needs_all_ranks(WplMeaning meaning)
{
  return meaning.operation >= WPL_COMM_ALL_REDUCE && meaning.operation <= WPL_COMM_BARRIER &&
         !(meaning.traits & WPL_TRAIT_NONBLOCKING);
}

const char *wpl_family_name(WplFamily family);  /* for JSON: "matrix_product" */
const char *wpl_family_title(WplFamily family); /* translated */
