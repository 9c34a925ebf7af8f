// Three rounds, each within a profiler range and an NVTX range, with launches between them and on a
// second thread. The grid of a launch is its number, so a profile tells which launch it is of.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <thread>

__global__ void numbered()
{
}

static void launch()
{
  static unsigned count;
  numbered<<<++count, 1>>>();
  cudaDeviceSynchronize();
}

int main()
{
  for (int round = 0; round < 3; round++) {
    launch();
    cudaProfilerStart();
    nvtxRangePushA("round");
    launch();
    launch();
    if (round == 2) {
      nvtxRangePushA("last");
      std::thread(launch).join();
      nvtxRangePop();
    }
    nvtxRangePop();
    cudaProfilerStop();
  }
  return cudaGetLastError();
}
