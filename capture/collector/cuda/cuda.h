/* CUDA tracing within the collector.
 *
 * Calls are seen through CUPTI's callbacks, and written by the thread that makes them. GPU work
 * comes in CUPTI's activity buffers. One thread of ours, the driver thread, turns CUPTI on and off
 * as captures begin and end and does all flushing, so that the target's threads only ever wait for
 * it, and for a bounded time. */
#pragma once

#include "collector/collector.h"

#include <cupti.h>

#define WPL_CUPTI_FUNCTIONS(X)                                                                     \
  X(GetResultString)                                                                               \
  X(Subscribe)                                                                                     \
  X(Unsubscribe)                                                                                   \
  X(EnableCallback)                                                                                \
  X(GetCallbackName)                                                                               \
  X(GetContextId)                                                                                  \
  X(GetDeviceId)                                                                                   \
  X(GetStreamIdEx)                                                                                 \
  X(SetThreadIdType)                                                                               \
  X(ActivityEnable)                                                                                \
  X(ActivityDisable)                                                                               \
  X(ActivityFlushAll)                                                                              \
  X(ActivityGetNextRecord)                                                                         \
  X(ActivityGetNumDroppedRecords)                                                                  \
  X(ActivityRegisterCallbacks)                                                                     \
  X(ActivityRegisterTimestampCallback)

#define WPL_DRIVER_FUNCTIONS(X)                                                                    \
  X(DriverGetVersion)                                                                              \
  X(DeviceGetCount)                                                                                \
  X(DeviceGetName)                                                                                 \
  X(DeviceGetUuid_v2)                                                                              \
  X(DeviceTotalMem_v2)                                                                             \
  X(DeviceGetAttribute)                                                                            \
  X(GraphGetNodes)                                                                                 \
  X(PointerGetAttributes)                                                                          \
  X(StreamGetCtx)

typedef struct {
#define WPL_DECLARE(name) __typeof__ (&cupti##name)(name);
  WPL_CUPTI_FUNCTIONS(WPL_DECLARE)
#undef WPL_DECLARE
  void *library;
  uint32_t version; /* of its API */
  CUpti_SubscriberHandle subscriber;
} WplCupti;

typedef struct {
#define WPL_DECLARE(name) __typeof__ (&cu##name)(name);
  WPL_DRIVER_FUNCTIONS(WPL_DECLARE)
#undef WPL_DECLARE
} WplCudaDriver;

extern WplCupti wpl_cupti;
extern WplCudaDriver wpl_cuda_driver;

/* libraries.c. Each says in the report what went wrong. */
bool wpl_cuda_load_libraries(void);
bool wpl_cupti_check(CUptiResult result, const char *function);
#define WPL_CUPTI_CALL(function, ...)                                                              \
  wpl_cupti_check(wpl_cupti.function(__VA_ARGS__), "cupti" #function)

/* driver-thread.c */
typedef enum {
  WPL_CUDA_FLUSH = 1, /* and go on */
  WPL_CUDA_FINISH,    /* flush, and never touch CUPTI again */
  WPL_CUDA_RELEASE,   /* the same, leaving it switched off and free for another tool */
} WplCudaRequest;

bool wpl_cuda_start_driver_thread(void);
/* Waits until it is done, or for too long. Safe in a signal handler and in any process. */
void wpl_cuda_request(WplCudaRequest request);

/* calls.c */
void wpl_cuda_calls_prepare(void);
/* Writes where the program is, as for a call that began at `start`: its Python frames, or in a
 * process without Python its call site. */
void wpl_cuda_calls_write_site(int64_t start);
void wpl_cuda_calls_set_level(WplLevel level);
void wpl_cuda_calls_visit(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const CUpti_CallbackData *data);

/* syncs.c. Both are for a call that has succeeded. */
void wpl_cuda_note_event_record(const char *name, const CUpti_CallbackData *data);
void wpl_cuda_write_sync(const char *name, CUpti_ActivitySynchronizationType kind,
                         const WplCallRecord *call, const CUpti_CallbackData *data);

/* uploads.c. For a call about memory that has succeeded, and ended at `start`. */
void wpl_cuda_look_at_upload(const char *name, const CUpti_CallbackData *data, int64_t start);

/* graphs.c */
void wpl_cuda_graphs_prepare(void);
/* A stream's capture has begun or ended. */
void wpl_cuda_graphs_count_capture(bool begins);
/* The calling thread enters or leaves a call that makes one graph from another. */
void wpl_cuda_graphs_note_copying(bool begins);
void wpl_cuda_graphs_visit(CUpti_CallbackId id, const CUpti_GraphData *graph);

/* replays.c */
/* Kernels must be traced before it is raised to the full level, and until it has been lowered. */
void wpl_cuda_replays_set_level(WplLevel wanted);
/* For each entry into and exit from a call that launches a graph. */
void wpl_cuda_replays_visit(const CUpti_CallbackData *data);
/* For a call that instantiates a graph: as it begins, and once it has succeeded. */
void wpl_cuda_replays_expect_graph(void);
void wpl_cuda_replays_note_graph(const CUpti_CallbackData *data);
/* Writes the profiler's part of the launch that the thread has just made. */
void wpl_cuda_replays_write_overhead(int64_t start, int64_t end);

/* exposed-nodes.c. A replay is known by its launch's correlation. */
/* A replay is about to be traced by node. `was_cut` is set if it loses the times of any. */
void wpl_cuda_nodes_expect(uint32_t correlation, _Atomic bool *was_cut);
/* Its graph is about to be launched without that. */
void wpl_cuda_nodes_expose(uint32_t correlation);
/* Sees all work of graphs. Returns whether its times hold; else it writes what stands in for it. */
bool wpl_cuda_nodes_check(const WplGpuHeader *work);

/* devices.c */
void wpl_cuda_note_context(CUcontext context);
uint32_t wpl_cuda_gpu_of_device(uint32_t ordinal);
uint32_t wpl_cuda_gpu_of_context(uint32_t context);

/* buffers.c */
bool wpl_cuda_buffers_register(void);
/* Whether CUPTI holds any, and so perhaps records. */
bool wpl_cuda_buffers_are_out(void);
/* All that it has handed over. */
int64_t wpl_cuda_buffers_count_records(void);

/* activity.c */
void wpl_cuda_activity_set_level(WplLevel level);
void wpl_cuda_activity_write(const CUpti_Activity *activity);
