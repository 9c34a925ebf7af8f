/* Plays the CUDA driver and CUPTI for one program, with CUPTI's own structs, so that translating
 * them is tested without a GPU. Like the real ones it loads the injected library, reports only what
 * was enabled, and holds records back until it is flushed. Only a GPU shows that capture works. */
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RECORD_SIZE 256
#define MAX_RECORDS 64
#define MAX_NAMED 32
#define WHOLE_LAUNCH_NS 20000
#define TRACED_LAUNCH_NS 60000
#define CONTEXT_ID 5
#define STREAM_ID 7
/* The current context is on GPU 1. Another, on GPU 0, has one stream. A handle is its id. */
#define OTHER_CONTEXT_ID 6
#define OTHER_STREAM_ID 8
#define CONTEXT_OF(stream)                                                                         \
  ((CUcontext)((uintptr_t)(stream) == OTHER_STREAM_ID ? (uintptr_t)OTHER_CONTEXT_ID : CONTEXT_ID))

enum {
  LAUNCH = 1,
  MEMCPY,
  STREAM_SYNCHRONIZE,
  GET_DEVICE,
  PROFILER_START,
  PROFILER_STOP,
  BEGIN_CAPTURE,
  END_CAPTURE,
  INSTANTIATE,
  LAUNCH_GRAPH,
  NAMED, /* by the environment; it takes the parameters that a step gives it */
  N_CALLS = NAMED + MAX_NAMED
};
/* A range begins in the driver alone and ends in the runtime alone, as either can. */
static const char *const runtime_names[N_CALLS] = {NULL,
                                                   "cudaLaunchKernel_v7000",
                                                   "cudaMemcpy_v3020",
                                                   "cudaStreamSynchronize_v3020",
                                                   "cudaGetDevice_v3020",
                                                   [PROFILER_STOP] = "cudaProfilerStop_v4000",
                                                   "cudaStreamBeginCapture_v10000",
                                                   "cudaStreamEndCapture_v10000",
                                                   "cudaGraphInstantiate_v12000",
                                                   "cudaGraphLaunch_v10000"};
static const char *driver_names[N_CALLS] = {
    [LAUNCH] = "cuLaunchKernel", [PROFILER_START] = "cuProfilerStart"};

static CUpti_CallbackFunc subscriber;
static CUpti_TimestampCallbackFunc clock_of_tool;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static _Atomic bool enabled_calls[CUPTI_CB_DOMAIN_SIZE][N_CALLS];
static _Atomic bool enabled_kinds[CUPTI_ACTIVITY_KIND_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(uint64_t) uint8_t held[MAX_RECORDS][RECORD_SIZE];
static size_t n_held, n_dropped, n_repeats;
static __thread bool withholds; /* as if the GPU had not finished */
static uint32_t correlation, n_nodes, work_device = 1;
static const char *kernel_name;
static uintptr_t parameters[4] = {STREAM_ID};

static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
    [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 50 << 20,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 232448,
    [CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID] = 1,
    [CU_DEVICE_ATTRIBUTE_PCI_BUS_ID] = 0x3b,
    [CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID] = 2,
};

#define SUCCEED(statement)                                                                         \
  {                                                                                                \
    statement;                                                                                     \
    return 0;                                                                                      \
  }

// clang-format off
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuDriverGetVersion(int *version) SUCCEED(*version = 13000)
CUresult cuDeviceGetCount(int *count) SUCCEED(*count = 2)
CUresult cuDeviceGetName(char *name, int size, CUdevice device) SUCCEED(snprintf(name, size, "Model %d", device))
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) SUCCEED(memset(uuid, device ^ !!getenv("SWAP_GPUS") ? 0xbb : 0xaa, sizeof *uuid))
CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) SUCCEED(*bytes = 1 << 30)
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) SUCCEED(*value = attributes[which])
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) SUCCEED(*count = n_nodes)
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *which, void **values, CUdeviceptr address) SUCCEED(*(unsigned *)values[1] = getenv("ALL_MANAGED") != NULL)
CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) SUCCEED(*context = CONTEXT_OF(stream))
CUptiResult cuptiGetVersion(uint32_t *version) SUCCEED(const char *text = getenv("API_VERSION"); *version = text ? strtol(text, NULL, 10) : CUPTI_API_VERSION)
CUptiResult cuptiGetResultString(CUptiResult result, const char **text) SUCCEED(*text = "AN_ERROR")
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) SUCCEED(subscriber = NULL)
CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id) SUCCEED(if (domain < CUPTI_CB_DOMAIN_SIZE) enabled_calls[domain][id] = on)
CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id) SUCCEED(*id = (uintptr_t)context)
CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *id) SUCCEED(*id = context == CONTEXT_OF(STREAM_ID))
CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id) SUCCEED(if (context && context != CONTEXT_OF(stream)) return CUPTI_ERROR_INVALID_STREAM; *id = (uintptr_t)stream)
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) SUCCEED(*id = (uintptr_t)node)
CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) SUCCEED()
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) SUCCEED(enabled_kinds[kind] = true)
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) SUCCEED(enabled_kinds[kind] = false)
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *n) SUCCEED(*n = n_dropped; n_dropped = 0)
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function) SUCCEED(clock_of_tool = function)
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete) SUCCEED(request_buffer = request; complete_buffer = complete)

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data)
{
  if (subscriber)
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  SUCCEED(subscriber = function)
}

/* Not every release of the headers has these two. */
CUptiResult subscribe_v2(void *handle, void *function, void *data, void *more) __asm__("cuptiSubscribe_v2");
CUptiResult subscribe_v2(void *handle, void *function, void *data, void *more) SUCCEED(if (subscriber) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
CUptiResult register_v2(void *handle, void *request, void *complete) __asm__("cuptiActivityRegisterCallbacks_v2");
CUptiResult register_v2(void *handle, void *request, void *complete) SUCCEED(request_buffer = NULL)
CUptiResult cuptiFinalize(void) SUCCEED(request_buffer = NULL)
    // clang-format on

    CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
  *name = id >= N_CALLS ? NULL
                        : (domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_names : runtime_names)[id];
  return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
  if (n_repeats && *record && (*record)->kind == CUPTI_ACTIVITY_KIND_OVERHEAD &&
      !((CUpti_ActivityOverhead *)*record)->start)
    SUCCEED(n_repeats--)
  uint8_t *next = *record ? (uint8_t *)*record + RECORD_SIZE : buffer;
  *record = (CUpti_Activity *)next;
  return next < buffer + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
  if (withholds)
    return CUPTI_SUCCESS;
  pthread_mutex_lock(&lock);
  for (size_t i = 0, n; i < n_held; i += n) {
    uint8_t *buffer;
    size_t size, max_records;
    request_buffer(&buffer, &size, &max_records);
    n = n_held - i <= size / RECORD_SIZE ? n_held - i : 1;
    complete_buffer(NULL, 0, memcpy(buffer, held + i, n * RECORD_SIZE), size, n * RECORD_SIZE);
  }
  n_held = 0;
  SUCCEED(pthread_mutex_unlock(&lock))
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void hold(const void *record, size_t size)
{
  pthread_mutex_lock(&lock);
  if (enabled_kinds[((const CUpti_Activity *)record)->kind] && n_held < MAX_RECORDS)
    memcpy(held[n_held++], record, size);
  pthread_mutex_unlock(&lock);
}

#define HOLD(type, ...) hold(&(CUpti_Activity##type){__VA_ARGS__}, sizeof(CUpti_Activity##type))
#define WORK(which, length)                                                                        \
  .kind = CUPTI_ACTIVITY_KIND_##which, .start = now, .end = now + (length),                        \
  .deviceId = work_device, .contextId = CONTEXT_ID, .streamId = STREAM_ID,                         \
  .correlationId = correlation

static uint64_t read_clock(void)
{
  return clock_of_tool ? clock_of_tool() : 0;
}

static void notify(CUpti_CallbackDomain domain, int id, CUpti_ApiCallbackSite site)
{
  int result = id == MEMCPY ? cudaErrorNotReady : 0;
  CUpti_CallbackData data = {site,
                             .functionParams = parameters,
                             .functionReturnValue = &result,
                             .context = CONTEXT_OF(STREAM_ID),
                             .contextUid = CONTEXT_ID,
                             .correlationId = correlation};
  if (subscriber && enabled_calls[domain][id])
    subscriber(NULL, domain, id, &data);
}

static void call(int id)
{
  correlation++;
  notify(CUPTI_CB_DOMAIN_RUNTIME_API, id, CUPTI_API_ENTER);
  notify(CUPTI_CB_DOMAIN_DRIVER_API, id, CUPTI_API_ENTER);
  notify(CUPTI_CB_DOMAIN_DRIVER_API, id, CUPTI_API_EXIT);
  notify(CUPTI_CB_DOMAIN_RUNTIME_API, id, CUPTI_API_EXIT);
}

/* For all launches and replays from now on. `name` must last. */
void stand_in_set_kernel(const char *name, uint32_t device);
void stand_in_set_kernel(const char *name, uint32_t device)
{
  kernel_name = name;
  work_device = device;
}

static void launch(void)
{
  call(GET_DEVICE);
  call(LAUNCH);
  uint64_t now = read_clock();
  HOLD(Kernel9, WORK(CONCURRENT_KERNEL, 1234),
       .name = kernel_name ? kernel_name : "_ZN2ns6filterILi900EEEvPfm", .gridX = 2, .gridY = 3,
       .gridZ = 4, .blockX = 32, .blockY = 5, .blockZ = 6, .registersPerThread = 40,
       .staticSharedMemory = 128, .dynamicSharedMemory = 256, .graphId = 9, .graphNodeId = 11,
       .clusterX = 2, .clusterY = 3, .clusterZ = 1, .maxActiveClusters = 66,
       .isSharedMemoryCarveoutRequested = true);
}

static void transfer(void)
{
  call(MEMCPY);
  uint64_t now = read_clock();
  HOLD(Memcpy5, WORK(MEMCPY, 10), .bytes = 1000, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
       .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PINNED, .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
  now += 100;
  HOLD(MemcpyPtoP4, WORK(MEMCPY2, 20), .bytes = 2000, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
       .srcDeviceId = 1, .dstDeviceId = 0);
  now += 100;
  HOLD(Memset4, WORK(MEMSET, 30), .bytes = 3000, .value = 255,
       .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
  HOLD(GraphTrace, WORK(GRAPH_TRACE, 40), .graphId = 9);
  HOLD(Overhead, .kind = CUPTI_ACTIVITY_KIND_OVERHEAD, .start = now, .end = now + 50,
       .overheadKind = CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER,
       .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD, .objectId.pt.threadId = gettid());
  /* Out of order, as CUPTI may give them. */
  for (int i = 2; i >= 0; i--)
    HOLD(Memory3, .kind = CUPTI_ACTIVITY_KIND_MEMORY2, .timestamp = now + i, .bytes = 4096,
         .deviceId = 1, .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
         .memoryOperationType = i < 2 ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION
                                      : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
  call(STREAM_SYNCHRONIZE);
}

/* A node's handle is its id, which has that of its graph in the upper half. */
#define NODE(graph, index) ((uint64_t)(graph) << 32 | (index))
enum {
  CAPTURED_GRAPH = 1,
  EXECUTABLE_GRAPH
};

static void report_node(CUpti_CallbackId id, uint64_t node, uint64_t original)
{
  CUpti_GraphData graph = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
  if (subscriber && enabled_calls[CUPTI_CB_DOMAIN_RESOURCE][id])
    subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, id,
               &(CUpti_ResourceData){.resourceDescriptor = &graph});
}

static void add_node(void)
{
  correlation++;
  notify(CUPTI_CB_DOMAIN_RUNTIME_API, LAUNCH, CUPTI_API_ENTER);
  report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, NODE(CAPTURED_GRAPH, n_nodes++), 0);
  notify(CUPTI_CB_DOMAIN_RUNTIME_API, LAUNCH, CUPTI_API_EXIT);
}

static bool was_traced_when_instantiated = true;

/* The headers don't say whether a clone's creation is reported before or after its cloning. */
static void instantiate(void)
{
  static const uintptr_t handle = EXECUTABLE_GRAPH;
  parameters[0] = (uintptr_t)&handle;
  correlation++;
  notify(CUPTI_CB_DOMAIN_RUNTIME_API, INSTANTIATE, CUPTI_API_ENTER);
  was_traced_when_instantiated = enabled_kinds[CUPTI_ACTIVITY_KIND_GRAPH_TRACE] ||
                                 enabled_kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
  for (uint32_t i = 0; i < n_nodes; i++) {
    report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, NODE(EXECUTABLE_GRAPH, i), 0);
    report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, NODE(EXECUTABLE_GRAPH, i),
                NODE(CAPTURED_GRAPH, i));
    report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, NODE(EXECUTABLE_GRAPH, i), 0);
  }
  report_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, 0, 0);
  notify(CUPTI_CB_DOMAIN_RUNTIME_API, INSTANTIATE, CUPTI_API_EXIT);
  parameters[0] = STREAM_ID;
}

/* As on a real GPU, a whole replay overwrites the node times that CUPTI has not yet read. */
static void overwrite_nodes(uint32_t replay, uint64_t now)
{
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < n_held; i++) {
    CUpti_ActivityKernel9 *node = (void *)held[i];
    if (node->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && node->correlationId == replay) {
      node->start = (uint32_t)node->graphNodeId ? now : node->start;
      node->end = ++now;
    }
  }
  pthread_mutex_unlock(&lock);
}

static void replay(void)
{
  parameters[0] = EXECUTABLE_GRAPH;
  correlation++;
  static uint32_t last_traced;
  withholds = getenv("RUNS_AHEAD") != NULL;
  notify(CUPTI_CB_DOMAIN_RUNTIME_API, LAUNCH_GRAPH, CUPTI_API_ENTER);
  withholds = false;
  bool is_whole = enabled_kinds[CUPTI_ACTIVITY_KIND_GRAPH_TRACE];
  if (is_whole && !was_traced_when_instantiated)
    abort(); /* as CUPTI does */
  uint64_t now = read_clock() + (is_whole ? WHOLE_LAUNCH_NS : TRACED_LAUNCH_NS);
  while (clock_of_tool && read_clock() < now)
    continue;
  last_traced = is_whole ? last_traced : correlation;
  if (is_whole)
    overwrite_nodes(last_traced, now);
  if (is_whole)
    HOLD(GraphTrace, WORK(GRAPH_TRACE, n_nodes), .graphId = EXECUTABLE_GRAPH);
  for (uint32_t i = 0; !is_whole && i < n_nodes; i++, now++)
    HOLD(Kernel9, WORK(CONCURRENT_KERNEL, 1), .name = kernel_name ? kernel_name : "replayed",
         .graphId = EXECUTABLE_GRAPH, .graphNodeId = NODE(EXECUTABLE_GRAPH, i));
  notify(CUPTI_CB_DOMAIN_RUNTIME_API, LAUNCH_GRAPH, CUPTI_API_EXIT);
  parameters[0] = STREAM_ID;
}

static void misbehave(void)
{
  n_dropped = 17;
  HOLD(Kernel9, .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "untimed");
  HOLD(Kernel9, .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .start = read_clock(),
       .name = "still_running");
}

/* Hands over very many records that say nothing. */
static void flood(void)
{
  n_repeats = 20000000;
  HOLD(Overhead, .kind = CUPTI_ACTIVITY_KIND_OVERHEAD);
  cuptiActivityFlushAll(0);
}

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *info)
{
}

static void initialize(void)
{
  const char *path = getenv("CUDA_INJECTION64_PATH");
  int (*inject)(void) = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
  static char copy[4096];
  const char *given = getenv("NAMED_CALLS");
  char *names = given ? strncpy(copy, given, sizeof copy - 1) : NULL;
  for (int id = NAMED; names && id < N_CALLS; id++)
    driver_names[id] = strsep(&names, " ");
  if (!inject || !inject() || !inject() || !subscriber)
    return;
  for (int stream = STREAM_ID; stream <= OTHER_STREAM_ID; stream++)
    subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
               &(CUpti_ResourceData){CONTEXT_OF(stream)});
}

/* The step is "NAME,FIRST,SECOND", and its parameters may be left out. */
static void call_named(const char *step)
{
  char *rest = strchrnul(step, ',');
  size_t length = rest - step;
  for (int i = 0; i < 2; i++)
    parameters[i] = *rest ? strtoul(rest + 1, &rest, 10) : 0;
  for (int id = NAMED; id < N_CALLS && driver_names[id]; id++)
    if (strlen(driver_names[id]) == length && strncmp(driver_names[id], step, length) == 0)
      call(id);
}

/* When the stream's queue will have run dry. */
static uint64_t free_at;

static void begin_named(const char *name, int *id)
{
  for (*id = NAMED; *id < N_CALLS - 1 && strcmp(driver_names[*id], name) != 0; ++*id)
    continue;
  correlation++;
  notify(CUPTI_CB_DOMAIN_DRIVER_API, *id, CUPTI_API_ENTER);
}

/* A call of NAMED_CALLS, on a GPU that takes its time. A launch or a copy queues work of `ns`, and
 * any other call takes that long itself. `bytes` chooses a kernel's name. All but a launch and an
 * allocation wait for the GPU. */
void stand_in_run(const char *name, int ns, int bytes);
void stand_in_run(const char *name, int ns, int bytes)
{
  int id;
  begin_named(name, &id);
  uint64_t now = read_clock() + 3000, until = now;
  now = now < free_at && !strstr(name, "Alloc") ? free_at : now;
  bool is_up = strstr(name, "HtoD");
  if (strstr(name, "Launch"))
    HOLD(Kernel9, WORK(CONCURRENT_KERNEL, ns), .name = &"abcdefghijk"[bytes % 11], .gridX = 4096,
         .gridY = 1, .gridZ = 1, .blockX = 256, .blockY = 1, .blockZ = 1);
  else
    until = now + ns;
  if (strstr(name, "Memcpy"))
    HOLD(Memcpy5, WORK(MEMCPY, ns), .bytes = bytes,
         .copyKind = is_up ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
         .srcKind = is_up ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
         .dstKind =
             is_up ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
  if (strstr(name, "Launch") || strstr(name, "Memcpy"))
    free_at = now + ns + 1000;
  while (clock_of_tool && read_clock() < until)
    continue;
  notify(CUPTI_CB_DOMAIN_DRIVER_API, id, CUPTI_API_EXIT);
  if (n_held > MAX_RECORDS / 2)
    cuptiActivityFlushAll(0);
}

/* The call is the runtime's or the driver's, and must be among NAMED_CALLS. */
void stand_in_upload(const char *name, const void *source, size_t bytes);
void stand_in_upload(const char *name, const void *source, size_t bytes)
{
  memcpy(parameters, &(cudaMemcpy_v3020_params){NULL, source, bytes, cudaMemcpyHostToDevice},
         sizeof parameters);
  stand_in_run(name, (int)(bytes / 10), (int)bytes);
}

static void *fill_buffer(void *largest)
{
  uint8_t *buffer;
  size_t size, max_records;
  request_buffer(&buffer, &size, &max_records);
  complete_buffer(NULL, 0, buffer, size, 0);
  if (size > *(size_t *)largest)
    *(size_t *)largest = size;
  return NULL;
}

static void fill_buffers_on_many_threads(void)
{
  size_t largest = 0;
  pthread_t thread;
  for (int i = 0; i < 100; i++)
    if (pthread_create(&thread, NULL, fill_buffer, &largest) == 0)
      pthread_join(thread, NULL);
  printf("%zu\n", largest);
}

static uint64_t other_clock(void)
{
  return 1;
}

/* Does one step of the program; see test_cuda.py. */
void stand_in_do(const char *step);
void stand_in_do(const char *step)
{
  CUpti_SubscriberHandle handle;
  if (strcmp(step, "init") == 0)
    initialize();
  else if (strcmp(step, "launch") == 0)
    launch();
  else if (strcmp(step, "transfer") == 0)
    transfer();
  else if (strcmp(step, "begin") == 0 || strcmp(step, "end") == 0)
    call(strcmp(step, "begin") == 0 ? BEGIN_CAPTURE : END_CAPTURE);
  else if (strcmp(step, "node") == 0)
    add_node();
  else if (strcmp(step, "instantiate") == 0)
    instantiate();
  else if (strcmp(step, "replay") == 0)
    replay();
  else if (strcmp(step, "misbehave") == 0)
    misbehave();
  else if (strcmp(step, "flood") == 0)
    flood();
  else if (strcmp(step, "start") == 0 || strcmp(step, "stop") == 0)
    call(strcmp(step, "start") == 0 ? PROFILER_START : PROFILER_STOP);
  else if (strcmp(step, "subscribe") == 0)
    printf("subscribed: %d\n", cuptiSubscribe(&handle, ignore, NULL));
  else if (strcmp(step, "register") == 0)
    printf("registered: %d\n", cuptiActivityRegisterCallbacks(NULL, NULL));
  else if (strcmp(step, "subscribe_v2") == 0)
    printf("subscribed: %d\n", subscribe_v2(&handle, NULL, NULL, NULL));
  else if (strcmp(step, "register_v2") == 0)
    printf("registered: %d\n", register_v2(NULL, NULL, NULL));
  else if (strcmp(step, "clock") == 0)
    printf("registered: %d\n", cuptiActivityRegisterTimestampCallback(other_clock));
  else if (strcmp(step, "finalize") == 0)
    printf("finalized: %d\n", cuptiFinalize());
  else if (strcmp(step, "threads") == 0)
    fill_buffers_on_many_threads();
  else if (strncmp(step, "cu", 2) == 0)
    call_named(step);
  else if (strcmp(step, "hang") == 0)
    notify(CUPTI_CB_DOMAIN_RUNTIME_API, STREAM_SYNCHRONIZE, CUPTI_API_ENTER);
  if (n_held > MAX_RECORDS / 2)
    cuptiActivityFlushAll(0);
}
