/* The libraries that `-t` can name. Each tells of its calls in NVTX ranges: NCCL always, and the
 * others where a variable asks them to. */
#pragma once

typedef enum {
  WPL_LIBRARY_NCCL,
  WPL_LIBRARY_CUBLAS,
  WPL_LIBRARY_CUDNN,
  WPL_LIBRARY_CUSOLVER,
  WPL_LIBRARY_CUSPARSE,
  WPL_N_LIBRARIES,
} WplLibrary;

/* In that order. The names of a library's NVTX domains begin with its own, in some case. */
#define WPL_LIBRARY_NAMES "nccl", "cublas", "cudnn", "cusolver", "cusparse"

#define WPL_LIBRARY_BIT(library) (1U << (library))
