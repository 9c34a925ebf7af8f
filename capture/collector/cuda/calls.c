/* CUDA runtime and driver calls. They are chosen by name at run time, so that those of a CUDA that
 * is newer than this build are traced too. */
#include "collector/backtrace.h"
#include "collector/cuda/cuda.h"
#include "collector/python/python.h"

#include <dlfcn.h>
#include <string.h>

#define MAX_CALLBACK_ID 2048
#define SYNC(type) CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_##type

typedef enum {
  RECORDED = 1 << 0,
  /* A hang is most likely in these, so they are watched between captures too. */
  MAY_BLOCK = 1 << 1,
  STARTS_RANGE = 1 << 2,
  STOPS_RANGE = 1 << 3,
  DESTROYS_CONTEXT = 1 << 4,
  HAS_NO_CODE = 1 << 5, /* it returns something else */
  RETAINS_CONTEXT = 1 << 6,
  RELEASES_CONTEXT = 1 << 7, /* the last release destroys it */
  RECORDS_EVENT = 1 << 8,
  BEGINS_CAPTURE = 1 << 9, /* of a stream, into a graph */
  ENDS_CAPTURE = 1 << 10,
  COPIES_GRAPH = 1 << 11,
  INSTANTIATES_GRAPH = 1 << 12,
  LAUNCHES_GRAPH = 1 << 13,
  MAY_STALL = 1 << 14, /* it is rare and can be slow, so it is recorded at the light level too */
  BUILDS_GRAPH = BEGINS_CAPTURE | ENDS_CAPTURE | COPIES_GRAPH,
  ACTED_ON = STARTS_RANGE | STOPS_RANGE | DESTROYS_CONTEXT | RETAINS_CONTEXT | RELEASES_CONTEXT,
  ALWAYS_WATCHED = MAY_BLOCK | ACTED_ON | BUILDS_GRAPH | LAUNCHES_GRAPH,
} Traits;

/* The first rule whose text is in a call's name decides. A framework makes about ten calls for each
 * piece of GPU work; the rest are recorded only with --cuda-trace-all-apis. */
static const struct {
  const char *text;
  WplCudaCallClass class;
  Traits traits;
  CUpti_ActivitySynchronizationType sync;
} rules[] = {
    {"cudaGetError", WPL_CUDA_CALL_OTHER, HAS_NO_CODE},
    {"CreateChannelDesc", WPL_CUDA_CALL_OTHER, HAS_NO_CODE},
    {"__cudaRegister", WPL_CUDA_CALL_OTHER, HAS_NO_CODE},
    {"__cudaUnregister", WPL_CUDA_CALL_OTHER, HAS_NO_CODE},
    {"Get", WPL_CUDA_CALL_OTHER},
    {"Node", WPL_CUDA_CALL_OTHER},
    {"GraphLaunch", WPL_CUDA_CALL_KERNEL, RECORDED | LAUNCHES_GRAPH},
    {"Launch", WPL_CUDA_CALL_KERNEL, RECORDED},
    {"StreamSynchronize", WPL_CUDA_CALL_SYNC, RECORDED | MAY_BLOCK, SYNC(STREAM_SYNCHRONIZE)},
    {"EventSynchronize", WPL_CUDA_CALL_SYNC, RECORDED | MAY_BLOCK, SYNC(EVENT_SYNCHRONIZE)},
    {"Synchronize", WPL_CUDA_CALL_SYNC, RECORDED | MAY_BLOCK, SYNC(CONTEXT_SYNCHRONIZE)},
    {"StreamWaitEvent", WPL_CUDA_CALL_SYNC, RECORDED, SYNC(STREAM_WAIT_EVENT)},
    {"StreamQuery", WPL_CUDA_CALL_SYNC, RECORDED},
    {"EventQuery", WPL_CUDA_CALL_SYNC, RECORDED},
    {"Wait", WPL_CUDA_CALL_SYNC, RECORDED},
    {"Memcpy", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_BLOCK},
    {"Free", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_BLOCK},
    {"Memset", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"Malloc", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_STALL},
    {"MemAlloc", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_STALL},
    {"HostAlloc", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_STALL},
    {"HostRegister", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_STALL},
    {"HostUnregister", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"Prefetch", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"MemCreate", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_STALL},
    {"MemRelease", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"MemMap", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_STALL},
    {"MemUnmap", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_STALL},
    {"MemSetAccess", WPL_CUDA_CALL_MEMORY, RECORDED | MAY_STALL},
    {"MemAdvise", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"MemDiscard", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"Decompress", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"AttachMem", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"Trim", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"ArrayCreate", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"Array3DCreate", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"ArrayDestroy", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"Multicast", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"IpcOpen", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"IpcClose", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"Import", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"MapResources", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"PeerAccess", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"UnmapResources", WPL_CUDA_CALL_MEMORY, RECORDED},
    {"ProfilerStart", WPL_CUDA_CALL_OTHER, RECORDED | STARTS_RANGE},
    {"ProfilerStop", WPL_CUDA_CALL_OTHER, RECORDED | STOPS_RANGE},
    {"DeviceReset", WPL_CUDA_CALL_OTHER, RECORDED | DESTROYS_CONTEXT},
    {"ThreadExit", WPL_CUDA_CALL_OTHER, RECORDED | DESTROYS_CONTEXT},
    {"PrimaryCtxReset", WPL_CUDA_CALL_OTHER, RECORDED | DESTROYS_CONTEXT},
    {"CtxDestroy", WPL_CUDA_CALL_OTHER, RECORDED | DESTROYS_CONTEXT},
    {"CtxCreate", WPL_CUDA_CALL_OTHER, RECORDED},
    {"PrimaryCtxRetain", WPL_CUDA_CALL_OTHER, RECORDED | RETAINS_CONTEXT},
    {"PrimaryCtxRelease", WPL_CUDA_CALL_OTHER, RECORDED | RELEASES_CONTEXT},
    {"EventRecord", WPL_CUDA_CALL_OTHER, RECORDED | RECORDS_EVENT},
    {"RecordEvent", WPL_CUDA_CALL_OTHER, RECORDED},
    {"BatchMemOp", WPL_CUDA_CALL_OTHER, RECORDED},
    {"WriteValue", WPL_CUDA_CALL_OTHER, RECORDED},
    {"AddCallback", WPL_CUDA_CALL_OTHER, RECORDED},
    {"Signal", WPL_CUDA_CALL_OTHER, RECORDED},
    {"StreamCreate", WPL_CUDA_CALL_OTHER, RECORDED},
    {"StreamDestroy", WPL_CUDA_CALL_OTHER, RECORDED},
    {"BeginCapture", WPL_CUDA_CALL_OTHER, RECORDED | BEGINS_CAPTURE},
    {"EndCapture", WPL_CUDA_CALL_OTHER, RECORDED | ENDS_CAPTURE},
    {"GraphInstantiate", WPL_CUDA_CALL_OTHER, RECORDED | COPIES_GRAPH | INSTANTIATES_GRAPH},
    {"GraphClone", WPL_CUDA_CALL_OTHER, COPIES_GRAPH},
    {"GraphUpload", WPL_CUDA_CALL_OTHER, RECORDED},
    {"GraphExecUpdate", WPL_CUDA_CALL_OTHER, RECORDED},
    {"ModuleLoad", WPL_CUDA_CALL_OTHER, RECORDED | MAY_STALL},
    {"LibraryLoad", WPL_CUDA_CALL_OTHER, RECORDED | MAY_STALL},
    {"FuncLoad", WPL_CUDA_CALL_OTHER, RECORDED},
    {"Unload", WPL_CUDA_CALL_OTHER, RECORDED},
    {"LinkAdd", WPL_CUDA_CALL_OTHER, RECORDED},
    {"LinkComplete", WPL_CUDA_CALL_OTHER, RECORDED | MAY_STALL},
    {"GraphExecDestroy", WPL_CUDA_CALL_OTHER, RECORDED},
    {"", WPL_CUDA_CALL_OTHER},
};

typedef struct {
  char name[WPL_NAME_SIZE];
  uint16_t traits;
  uint8_t class, sync;
} Function;

static const CUpti_CallbackDomain domains[] = {CUPTI_CB_DOMAIN_DRIVER_API,
                                               CUPTI_CB_DOMAIN_RUNTIME_API};
static Function functions[WPL_COUNT_OF(domains)][MAX_CALLBACK_ID];

/* The thread's outermost call. The driver calls that the runtime makes within one are left out. */
static WPL_THREAD_LOCAL struct {
  const Function *function;
  int64_t start;
  uint32_t state; /* if it has changed, the call's return may never be reported */
} outer;

static bool writes_call_sites, looks_at_uploads;
static _Atomic WplLevel enabled_level;

static void classify(Function *function, const char *name)
{
  size_t rule = 0;
  while (!strstr(name, rules[rule].text))
    rule++;
  memcpy(function->name, name, strnlen(name, sizeof function->name - 1));
  function->class = rules[rule].class;
  function->sync = rules[rule].sync;
  function->traits = rules[rule].traits | (wpl_arena->settings.all_cuda_calls ? RECORDED : 0);
  if (!wpl_arena->settings.cuda)
    function->traits &= STARTS_RANGE | STOPS_RANGE;
}

void wpl_cuda_calls_prepare(void)
{
  for (size_t i = 0; i < WPL_COUNT_OF(domains); i++) {
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++) {
      const char *name = NULL;
      if (wpl_cupti.GetCallbackName(domains[i], id, &name) != CUPTI_SUCCESS || !name)
        continue;
      classify(&functions[i][id], name);
      if (functions[i][id].traits & ALWAYS_WATCHED)
        wpl_cupti.EnableCallback(1, wpl_cupti.subscriber, domains[i], id);
    }
  }
  /* A program may have loaded Python since it started. */
  wpl_python_prepare();
  bool has_python = dlsym(RTLD_DEFAULT, "Py_GetVersion");
  writes_call_sites = wpl_arena->settings.call_sites && !has_python;
  looks_at_uploads = wpl_arena->settings.pytorch && has_python;
  dlerror();
}

/* Whether CUPTI reports it at that level. */
static bool is_enabled(const Function *function, WplLevel level)
{
  return function->traits & (level == WPL_LEVEL_FULL    ? ALWAYS_WATCHED | RECORDED
                             : level == WPL_LEVEL_LIGHT ? ALWAYS_WATCHED | MAY_STALL
                                                        : ALWAYS_WATCHED);
}

void wpl_cuda_calls_set_level(WplLevel level)
{
  WplLevel before = atomic_exchange(&enabled_level, level);
  for (size_t i = 0; i < WPL_COUNT_OF(domains); i++)
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++)
      if (is_enabled(&functions[i][id], level) != is_enabled(&functions[i][id], before))
        wpl_cupti.EnableCallback(level > before, wpl_cupti.subscriber, domains[i], id);
}

static void enter_call(const Function *function, WplRecordType type, const CUpti_CallbackData *data)
{
  uint32_t state = wpl_arena->state;
  bool is_nested =
      outer.function && outer.state == state && is_enabled(outer.function, enabled_level);
  WplSlot *slot = is_nested ? NULL : wpl_slot();
  if (!slot)
    return;
  WplOpenCall *call = &slot->open_calls[WPL_OPEN_CUDA_CALL];
  memcpy(call->name, function->name, sizeof call->name);
  outer.function = function;
  outer.state = state;
  outer.start = wpl_now();
  /* A call whose return goes unseen must not pass for one that hangs. */
  call->state = function->traits & ALWAYS_WATCHED ? 0 : state;
  wpl_open_call_publish(call, type, data->correlationId,
                        is_enabled(function, wpl_level()) ? outer.start : 0);
}

void wpl_cuda_calls_write_site(int64_t start)
{
  if (writes_call_sites)
    wpl_backtrace_write_call_site(start);
  else if (wpl_arena->settings.python_cuda_stacks)
    wpl_python_write_stack(start);
}

static void write_stack(const Function *function, int64_t end)
{
  bool is_long =
      end - outer.start >= wpl_arena->settings.cuda_backtrace_thresholds[function->class];
  if (is_long)
    wpl_backtrace_write(outer.start);
  if (!is_long || !writes_call_sites)
    wpl_cuda_calls_write_site(outer.start);
}

static void leave_call(const Function *function, WplRecordType type, const CUpti_CallbackData *data)
{
  if (outer.function != function)
    return;
  int64_t end = wpl_now();
  wpl_thread.n_cuda_calls++;
  if (wpl_is_recording())
    write_stack(function, end);
  bool has_code = data->functionReturnValue && !(function->traits & HAS_NO_CODE);
  WplCallRecord call = {{.type = type, .start = outer.start, .end = end},
                        .result = has_code ? *(const int *)data->functionReturnValue : 0,
                        .link = data->correlationId};
  wpl_write(&call.record, WPL_TEXTS(function->name));
  if (function->traits & RECORDS_EVENT && call.result == 0)
    wpl_cuda_note_event_record(function->name, data);
  if (function->traits & LAUNCHES_GRAPH && wpl_is_recording())
    wpl_cuda_replays_write_overhead(outer.start, end);
  if (function->sync && call.result == 0 && wpl_level() == WPL_LEVEL_FULL)
    wpl_cuda_write_sync(function->name, function->sync, &call, data);
  if (function->class == WPL_CUDA_CALL_MEMORY && call.result == 0 && looks_at_uploads &&
      wpl_level() == WPL_LEVEL_FULL)
    wpl_cuda_look_at_upload(function->name, data, end);
  outer.function = NULL;
  WplSlot *slot = wpl_slot();
  if (slot)
    wpl_open_call_withdraw(&slot->open_calls[WPL_OPEN_CUDA_CALL]);
}

/* Returns whether the call lets go of a primary context for the last time. Libraries retain and
 * release it freely, and a flush makes the caller wait for the GPU. */
static bool count_holders(Traits traits, const void *parameters)
{
  static _Atomic int holders[WPL_MAX_GPUS];
  if (traits & RETAINS_CONTEXT) {
    holders[(unsigned)((const cuDevicePrimaryCtxRetain_params *)parameters)->dev % WPL_MAX_GPUS]++;
    return false;
  }
  return --holders[(unsigned)*(const CUdevice *)parameters % WPL_MAX_GPUS] <= 0;
}

static void act_before(Traits traits, const CUpti_CallbackData *data)
{
  if (traits & (RETAINS_CONTEXT | RELEASES_CONTEXT)) {
    if (count_holders(traits, data->functionParams))
      wpl_cuda_request(WPL_CUDA_FLUSH);
  } else if (traits & DESTROYS_CONTEXT)
    wpl_cuda_request(WPL_CUDA_FLUSH);
  else if (wpl_arena->settings.trigger == WPL_TRIGGER_PROFILER_API)
    wpl_trigger(traits & STARTS_RANGE);
}

/* The runtime's call and the driver's within it both count, at a capture's beginning as at its end.
 * A capture ends also where the call fails. */
static void follow_graph(Traits traits, const CUpti_CallbackData *data)
{
  bool is_entering = data->callbackSite == CUPTI_API_ENTER;
  bool has_succeeded =
      !is_entering && (!data->functionReturnValue || !*(const int *)data->functionReturnValue);
  if (is_entering && traits & INSTANTIATES_GRAPH)
    wpl_cuda_replays_expect_graph();
  if (has_succeeded && traits & INSTANTIATES_GRAPH)
    wpl_cuda_replays_note_graph(data);
  if (traits & COPIES_GRAPH)
    wpl_cuda_graphs_note_copying(is_entering);
  else if (!is_entering && traits & ENDS_CAPTURE)
    wpl_cuda_graphs_count_capture(false);
  else if (has_succeeded)
    wpl_cuda_graphs_count_capture(true);
}

void wpl_cuda_calls_visit(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const CUpti_CallbackData *data)
{
  bool is_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  const Function *function = &functions[is_runtime][id % MAX_CALLBACK_ID];
  WplRecordType type = is_runtime ? WPL_RECORD_RUNTIME_CALL : WPL_RECORD_DRIVER_CALL;
  if (function->traits & BUILDS_GRAPH)
    follow_graph(function->traits, data);
  if (function->traits & LAUNCHES_GRAPH && data->callbackSite != CUPTI_API_ENTER)
    wpl_cuda_replays_visit(data);
  if (data->callbackSite != CUPTI_API_ENTER) {
    leave_call(function, type, data);
    return;
  }
  /* The runtime's call or the driver's within it, whichever is seen first: the one can come before
   * CUPTI is loaded, and the other is not reported for cudaProfilerStop from the third range on. */
  if (function->traits & ACTED_ON & ~(outer.function ? outer.function->traits : 0))
    act_before(function->traits, data);
  if (function->traits & RECORDED)
    enter_call(function, type, data);
  if (function->traits & LAUNCHES_GRAPH)
    wpl_cuda_replays_visit(data);
}
