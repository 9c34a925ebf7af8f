/* What a name tells: what a call, a range or a sampled function does, and which family a kernel is
 * of. Only public names are known here: those of CUDA, HIP, POSIX, MPI and common libraries. */
#pragma once

#include "report/model.h"

typedef enum {
  WPL_DOES_OTHER,
  WPL_DOES_LAUNCH,
  WPL_DOES_GRAPH_LAUNCH,
  WPL_DOES_SYNC,
  WPL_DOES_BLOCKING_COPY,
  WPL_DOES_ASYNC_COPY,
  WPL_DOES_ALLOCATE, /* or free */
  WPL_DOES_LOAD_CODE,
  WPL_DOES_POLL, /* asks and returns at once, or spins */
  WPL_DOES_LOCK,
  WPL_DOES_WAIT, /* for another thread or process */
  WPL_DOES_SLEEP,
  WPL_DOES_READ,
  WPL_DOES_FETCH_INPUT, /* a framework's data loader */
  WPL_DOES_COMMUNICATE,
  WPL_DOES_DRIVER_WORK, /* listed as overhead, but done without a profiler too */
} WplBehaviour;

WplBehaviour wpl_behaviour_of(WplKind kind, const char *name);

/* Whether an OS call has no time limit, and only another thread or process can end it. */
gboolean wpl_waits_only_for_program(const char *call);
/* Of a call, range or kernel that communicates: whether no rank leaves it before all have come; and
 * whether one rank sends to the others. */
gboolean wpl_needs_all_ranks(const char *name);
gboolean wpl_is_broadcast(const char *name);

/* Whether the stack of a blocked call shows that it waits for Python's global interpreter lock. */
gboolean wpl_function_takes_gil(const char *function);

/* Whether a shared library, named without its folder, is a compiler of GPU code. */
gboolean wpl_library_compiles(const char *library);
/* Whether it is Python's interpreter, which may be the program itself. */
gboolean wpl_library_is_python(const char *library);

typedef enum {
  WPL_FAMILY_MATRIX_PRODUCT,
  WPL_FAMILY_ATTENTION,
  WPL_FAMILY_CONVOLUTION,
  WPL_FAMILY_ELEMENTWISE,
  WPL_FAMILY_REDUCTION,
  WPL_FAMILY_COMMUNICATION,
  WPL_FAMILY_OTHER,
  WPL_N_FAMILIES,
} WplFamily;

WplFamily wpl_kernel_family(const char *name, const char *short_name);

const char *wpl_family_name(WplFamily family);  /* for JSON: "matrix_product" */
const char *wpl_family_title(WplFamily family); /* translated */
