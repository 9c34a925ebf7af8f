/* The arguments of NCCL's ranges, and of the kernels of a graph that were captured in one.
 * docs/nccl.md says what each means. They are seen in SQL: add to them, never rename. */
#pragma once

#define WPL_NCCL_DOMAIN "NCCL"

/* As NCCL names them in its payloads. */
#define WPL_ARG_NCCL_COMMUNICATOR "NCCL communicator ID"
#define WPL_ARG_NCCL_BYTES "Message size [bytes]"
#define WPL_ARG_NCCL_OLD_BYTES "Bytes" /* of some functions, before 2.25 */
#define WPL_ARG_NCCL_ROOT "Root"
#define WPL_ARG_NCCL_PEER "Peer rank"
#define WPL_ARG_NCCL_N_RANKS "No. of ranks"
#define WPL_ARG_NCCL_RANK "Rank"
#define WPL_ARG_NCCL_N_DEVICES "No. of devices"
/* Where a communicator is split off or shrunk, the size and the rank are those of its parent. */
#define WPL_ARG_NCCL_PARENT "Parent NCCL communicator ID"
#define WPL_ARG_NCCL_N_EXCLUDED "num_exclude"

/* The collector and the agent add these. */
#define WPL_ARG_NCCL_SEQUENCE "sequence"
#define WPL_ARG_NCCL_TYPE "element_type"
#define WPL_ARG_NCCL_FIRST_RANK "first_world_rank"
#define WPL_ARG_NCCL_STRIDE "world_rank_stride"
#define WPL_ARG_NCCL_FUNCTION "nccl_function"
#define WPL_ARG_NCCL_N_CALLS "grouped_calls"
#define WPL_ARG_NCCL_CAPTURED_CALL "nccl_call"
