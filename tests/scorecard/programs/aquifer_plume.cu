// Spread a pollutant through an aquifer with an explicit diffusion scheme.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <utility>

static void check(cudaError_t status)
{
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

static double finished_ms()
{
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::milli>(now).count();
}

constexpr int WARMUP = 3, STEPS = 40, SWEEPS = 16, N = 8192;

__global__ void spill(float *field)
{
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  field[cell] = cell % 977 == 0 ? 100.0f : 1.0f;
}

template <bool FIXED> __global__ void diffuse(const float *in, float *out)
{
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int row = FIXED ? y : x, col = FIXED ? x : y;
  if (row == 0 || col == 0 || row == N - 1 || col == N - 1)
    return;
  int cell = row * N + col;
  float around = in[cell - 1] + in[cell + 1] + in[cell - N] + in[cell + N];
  out[cell] = 0.2f * (in[cell] + around);
}

int main(int argc, char **argv)
{
  bool fixed = argc > 1 && !strcmp(argv[1], "fixed");
  float *now, *next;
  check(cudaMalloc(&now, sizeof(float) * N * N));
  check(cudaMalloc(&next, sizeof(float) * N * N));
  spill<<<N * N / 256, 256>>>(now);
  spill<<<N * N / 256, 256>>>(next);
  auto sweep = fixed ? diffuse<true> : diffuse<false>;
  dim3 block(32, 8), grid(N / 32, N / 8);
  double began = 0;
  for (int step = 0; step < WARMUP + STEPS; step++) {
    if (step == WARMUP)
      began = finished_ms();
    for (int i = 0; i < SWEEPS; i++) {
      sweep<<<grid, block>>>(now, next);
      std::swap(now, next);
    }
  }
  printf("loop_ms=%.2f steps=%d\n", finished_ms() - began, STEPS);
  float well;
  check(cudaMemcpy(&well, now + N * N / 2 + N / 2, sizeof well, cudaMemcpyDeviceToHost));
  printf("concentration at the well %.4f\n", well);
  check(cudaFree(now));
  check(cudaFree(next));
}
