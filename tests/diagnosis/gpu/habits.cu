// For each rule that the bundled examples leave out: a loop that has the fault, and its cure.
//   nvcc -O2 -o habits habits.cu && ./habits RULE [cured]
// exposed-communication loads NCCL, from $NCCL_LIBRARY or as libnccl.so.2.
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sched.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define CHECK(call)                                                                                \
  do {                                                                                             \
    if (int status = (call)) {                                                                     \
      fprintf(stderr, "%s failed with %d\n", #call, status);                                       \
      exit(1);                                                                                     \
    }                                                                                              \
  } while (0)

namespace
{

constexpr int kBlock = 256, kFullGrid = 32768;
constexpr size_t kFloats = size_t(kBlock) * kFullGrid;
// Rounds that take about 100 µs on an H100, over the full grid.
constexpr int kRounds = 350;

float *values;
cudaStream_t streams[4];

struct Range {
  explicit Range(const char *name)
  {
    nvtxRangePushA(name);
  }
  ~Range()
  {
    nvtxRangePop();
  }
};

__global__ void relax(float *x, int rounds)
{
  size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
  float value = x[i];
  for (int round = 0; round < rounds; round++)
    value = value * 0.999f + 0.5f;
  x[i] = value;
}

void launch(int units, cudaStream_t stream = streams[0])
{
  relax<<<kFullGrid, kBlock, 0, stream>>>(values, units * kRounds);
}

// About 2 ms, in this function itself.
__attribute__((noinline)) void plan_route(int terms = 700000)
{
  static volatile double sink;
  double sum = sink;
  for (int i = 1; i <= terms; i++)
    sum = sum * 0.999 + 1.0 / i;
  sink = sum;
}

void host_bound(bool cured)
{
  for (int i = 0; i < 40; i++) {
    Range step("tick");
    plan_route(cured ? 20000 : 700000);
    launch(5);
  }
}

// A wait costs about 6 µs, so the kernel is short enough for that to be well above a twentieth.
void excess_sync(bool cured)
{
  for (int i = 0; i < 300; i++) {
    relax<<<kFullGrid, kBlock, 0, streams[0]>>>(values, kRounds / 2);
    if (!cured)
      CHECK(cudaStreamSynchronize(streams[0]));
  }
}

// Work on the default stream waits for all blocking streams, and they for it.
void streams_serialized(bool cured)
{
  for (int i = 0; i < 40; i++) {
    relax<<<16, kBlock, 0, streams[i % 4]>>>(values + i % 4 * 16 * kBlock, 200000);
    if (!cured)
      CHECK(cudaMemsetAsync(values + kFloats - 1, 0, sizeof(float)));
  }
}

void keep_to(int core)
{
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  CHECK(sched_setaffinity(0, sizeof cores, &cores));
}

void preempted(bool cured)
{
  cpu_set_t allowed;
  CHECK(sched_getaffinity(0, sizeof allowed, &allowed));
  int own = sched_getcpu(), other = 0;
  while (other < CPU_SETSIZE && (other == own || !CPU_ISSET(other, &allowed)))
    other++;
  keep_to(own);
  std::atomic<bool> done{false};
  std::vector<std::thread> rivals;
  for (int i = 0; i < 3; i++)
    rivals.emplace_back([&] {
      keep_to(cured ? other : own);
      while (!done)
        plan_route(10000);
    });
  for (int i = 0; i < 600; i++) {
    plan_route(40000);
    launch(2);
  }
  CHECK(cudaDeviceSynchronize());
  done = true;
  for (auto &rival : rivals)
    rival.join();
}

void busy_wait(bool cured)
{
  cudaEvent_t done[2];
  for (auto &event : done)
    CHECK(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming));
  for (int i = 0; i < 20; i++) {
    launch(cured ? 20 : 3);
    CHECK(cudaEventRecord(done[i % 2], streams[0]));
    if (cured && i > 0)
      CHECK(cudaEventSynchronize(done[(i - 1) % 2]));
    while (!cured && cudaEventQuery(done[i % 2]) == cudaErrorNotReady)
      continue;
  }
}

template <class... Arguments> void call_nccl(const char *name, Arguments... arguments)
{
  const char *path = getenv("NCCL_LIBRARY");
  static void *library = dlopen(path ? path : "libnccl.so.2", RTLD_NOW);
  void *function = library ? dlsym(library, name) : nullptr;
  CHECK(!function);
  CHECK(reinterpret_cast<int (*)(Arguments...)>(function)(arguments...));
}

// A lone rank that sends to itself runs the same kernel as one that sends to a peer.
void exposed_communication(bool cured)
{
  constexpr size_t kBytes = 128 << 20;
  constexpr int kInt8 = 0, kSelf = 0;
  void *communicator, *buffers[2];
  for (auto &buffer : buffers)
    CHECK(cudaMalloc(&buffer, kBytes));
  call_nccl("ncclCommInitAll", &communicator, 1, &kSelf);
  cudaStream_t urgent;
  CHECK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -1));
  cudaEvent_t ready;
  CHECK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
  for (int i = 0; i < 30; i++) {
    cudaStream_t stream = cured ? urgent : streams[0];
    CHECK(cudaEventRecord(ready, streams[0]));
    CHECK(cudaStreamWaitEvent(stream, ready));
    call_nccl("ncclGroupStart");
    call_nccl("ncclSend", buffers[0], kBytes, kInt8, kSelf, communicator, stream);
    call_nccl("ncclRecv", buffers[1], kBytes, kInt8, kSelf, communicator, stream);
    call_nccl("ncclGroupEnd");
    launch(cured ? 40 : 5);
  }
  CHECK(cudaDeviceSynchronize());
  call_nccl("ncclCommDestroy", communicator);
}

void slow_steps(bool cured)
{
  for (int i = 0; i < 40; i++) {
    Range step("tick");
    launch(20);
    if (!cured && i % 10 == 7) {
      Range rebuild("rebuild");
      launch(100);
    }
    CHECK(cudaStreamSynchronize(streams[0]));
  }
}

void low_occupancy(bool cured)
{
  for (int i = 0; i < 40; i++)
    relax<<<cured ? kFullGrid : 8, kBlock, 0, streams[0]>>>(values, cured ? 2000 : 200000);
}

const struct {
  const char *rule;
  void (*run)(bool cured);
} habits[] = {
    {"host-bound", host_bound},
    {"excess-sync", excess_sync},
    {"streams-serialized", streams_serialized},
    {"preempted", preempted},
    {"busy-wait", busy_wait},
    {"exposed-communication", exposed_communication},
    {"slow-steps", slow_steps},
    {"low-occupancy", low_occupancy},
};

} // namespace

int main(int argc, char **argv)
{
  for (const auto &habit : habits) {
    if (argc < 2 || strcmp(argv[1], habit.rule) != 0)
      continue;
    CHECK(cudaMalloc(&values, kFloats * sizeof(float)));
    CHECK(cudaMemset(values, 0, kFloats * sizeof(float)));
    for (auto &stream : streams)
      CHECK(cudaStreamCreate(&stream));
    habit.run(argc > 2 && strcmp(argv[2], "cured") == 0);
    CHECK(cudaDeviceSynchronize());
    return 0;
  }
  fputs("usage: habits RULE [cured], where RULE is one of\n", stderr);
  for (const auto &habit : habits)
    fprintf(stderr, "  %s\n", habit.rule);
  return 2;
}
