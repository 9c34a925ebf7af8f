// Run a matched filter over a stream of sonar blocks.
#include <chrono>
#include <cstdio>
#include <cstdlib>

constexpr int kWarmup = 4, kSteps = 60, kSamples = 1 << 23, kTaps = 8192;
constexpr int kThreads = 256, kEach = 9, kTile = kThreads * kEach, kBlocks = kSamples / kTile;
constexpr size_t kIn = sizeof(float) * (kSamples + kTaps), kOut = sizeof(float) * kBlocks * kTile;

__constant__ float chirp[kTaps];

void check(cudaError_t status)
{
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

__global__ void correlate(const float *__restrict__ echo, float *__restrict__ match)
{
  __shared__ float tile[kTile + kTaps];
  int first = blockIdx.x * kTile, mine = threadIdx.x * kEach;
  for (int i = threadIdx.x; i < kTile + kTaps; i += kThreads)
    tile[i] = echo[first + i];
  __syncthreads();
  float sums[kEach] = {};
  for (int base = 0; base < kTaps; base += 32) {
#pragma unroll
    for (int tap = 0; tap < 32; ++tap)
#pragma unroll
      for (int k = 0; k < kEach; ++k)
        sums[k] += chirp[base + tap] * tile[mine + base + tap + k];
  }
  for (int k = 0; k < kEach; ++k)
    match[first + mine + k] = sums[k];
}

struct Lane {
  float *recorded, *echo, *match, *result;
  cudaStream_t stream;
};

int main()
{
  static float taps[kTaps];
  for (int i = 0; i < kTaps; ++i)
    taps[i] = sinf(1e-4f * i * i) / kTaps;
  check(cudaMemcpyToSymbol(chirp, taps, sizeof taps));
  Lane lanes[2];
  unsigned seed = 1;
  for (Lane &lane : lanes) {
    check(cudaMallocHost(&lane.recorded, kIn));
    check(cudaMallocHost(&lane.result, kOut));
    check(cudaMalloc(&lane.echo, kIn));
    check(cudaMalloc(&lane.match, kOut));
    check(cudaStreamCreate(&lane.stream));
    for (int i = 0; i < kSamples + kTaps; ++i)
      lane.recorded[i] = ((seed = seed * 1664525u + 1013904223u) >> 8) / 16777216.f - 0.5f;
  }
  float strongest = 0;
  auto began = std::chrono::steady_clock::now();
  for (int step = 0; step < kWarmup + kSteps; ++step) {
    if (step == kWarmup) {
      check(cudaDeviceSynchronize());
      began = std::chrono::steady_clock::now();
    }
    Lane &lane = lanes[step % 2];
    check(cudaStreamSynchronize(lane.stream));
    for (int gate = 0; step >= 2 && gate < 4096; ++gate)
      strongest = fmaxf(strongest, lane.result[gate]);
    check(cudaMemcpyAsync(lane.echo, lane.recorded, kIn, cudaMemcpyHostToDevice, lane.stream));
    correlate<<<kBlocks, kThreads, 0, lane.stream>>>(lane.echo, lane.match);
    check(cudaMemcpyAsync(lane.result, lane.match, kOut, cudaMemcpyDeviceToHost, lane.stream));
  }
  check(cudaDeviceSynchronize());
  std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
  printf("loop_ms=%.2f steps=%d\n", took.count(), kSteps);
  printf("strongest return %.4f\n", strongest);
}
