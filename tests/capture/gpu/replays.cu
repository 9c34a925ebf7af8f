// Replays graphs. usage: replays runtime|driver|threads|queued|mixed REPLAYS, or: replays cost
// `mixed` launches kernels between its replays, and sleeps while it waits. `cost` prints how long
// the call that launches takes. The others check that every kernel ran.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <thread>
#include <vector>

constexpr int N_NODES = 10;

__global__ void count(unsigned long long *total, long long cycles)
{
  for (long long start = clock64(); clock64() - start < cycles;)
    continue;
  atomicAdd(total, 1);
}

struct Graph {
  cudaStream_t stream;
  cudaGraphExec_t executable;
  unsigned long long *total;

  Graph(int n_nodes, int n_branches, long long cycles)
  {
    cudaMalloc(&total, sizeof *total);
    cudaMemset(total, 0, sizeof *total);
    cudaDeviceSynchronize();
    std::vector<cudaStream_t> streams(n_branches);
    for (auto &each : streams)
      cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking);
    stream = streams[0];
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
    cudaEventRecord(event, stream);
    for (int i = 1; i < n_branches; i++)
      cudaStreamWaitEvent(streams[i], event);
    for (int i = 0; i < n_nodes; i++)
      count<<<1, 1, 0, streams[i % n_branches]>>>(total, cycles);
    for (int i = 1; i < n_branches; i++) {
      cudaEventRecord(event, streams[i]);
      cudaStreamWaitEvent(stream, event);
    }
    cudaGraph_t graph;
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
  }

  bool has_run(unsigned long long n_kernels) const
  {
    unsigned long long seen = 0;
    cudaStreamSynchronize(stream);
    cudaMemcpy(&seen, total, sizeof seen, cudaMemcpyDeviceToHost);
    return seen == n_kernels;
  }
};

using Launch = cudaError_t (*)(cudaGraphExec_t, cudaStream_t);

static void replay(const Graph &graph, Launch launch, long n_replays, bool waits)
{
  for (long i = 0; i < n_replays; i++) {
    launch(graph.executable, graph.stream);
    if (waits)
      cudaStreamSynchronize(graph.stream);
  }
}

static bool mix(long n_replays)
{
  cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
  Graph graph(N_NODES, 1, 20000);
  for (long i = 0; i < n_replays; i++) {
    for (int node = 0; node < N_NODES; node++)
      count<<<1, 1, 0, graph.stream>>>(graph.total, 20000);
    replay(graph, cudaGraphLaunch, 1, true);
  }
  return graph.has_run(2 * N_NODES * n_replays);
}

static void print_cost(int n_nodes, int n_branches)
{
  Graph graph(n_nodes, n_branches, 0);
  std::vector<double> times;
  for (int i = 0; i < 41; i++) {
    auto start = std::chrono::steady_clock::now();
    cudaGraphLaunch(graph.executable, graph.stream);
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    cudaStreamSynchronize(graph.stream);
  }
  std::sort(times.begin(), times.end());
  printf("nodes=%d branches=%d launch_us=%.1f\n", n_nodes, n_branches, 1e6 * times[20]);
}

int main(int argc, char **argv)
{
  if (argc < 3) {
    for (int n_branches : {1, 4})
      for (int n_nodes : {10, 100, 1000})
        print_cost(n_nodes, n_branches);
    return cudaGetLastError();
  }
  long n_replays = atol(argv[2]);
  if (strcmp(argv[1], "mixed") == 0)
    return !mix(n_replays);
  Graph first(N_NODES, 1, 20000), second(N_NODES, 2, 20000);
  cudaProfilerStart();
  Launch launch = cudaGraphLaunch;
  if (strcmp(argv[1], "driver") == 0)
    launch = (Launch)dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuGraphLaunch");
  long n_others = strcmp(argv[1], "threads") == 0 ? n_replays / 2 : 0;
  std::thread other(replay, second, launch, n_others, true);
  replay(first, launch, n_replays - n_others, strcmp(argv[1], "queued") != 0);
  other.join();
  return !first.has_run(N_NODES * (n_replays - n_others)) || !second.has_run(N_NODES * n_others);
}
