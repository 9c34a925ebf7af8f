// Price Asian call options at a ladder of strikes by Monte Carlo.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>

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

constexpr int WARMUP = 3, STEPS = 50, PATHS = 1 << 23, DATES = 128;

__device__ float uniform(unsigned &state)
{
  state = state * 747796405u + 2891336453u;
  unsigned word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
  return __uint_as_float(0x3f800001u | ((word >> 22) ^ word) >> 9) - 1.0f;
}

template <bool FIXED> __global__ void price(double *total, float strike)
{
  unsigned state = (blockIdx.x * blockDim.x + threadIdx.x) * 2654435761u;
  const float drift = 0.01f / DATES, shock = 0.2f * rsqrtf(float(DATES));
  float spot = 100.0f, sum = 0.0f;
  for (int date = 0; date < DATES; date += 2) {
    float square = fmaxf(-2.0f * __logf(uniform(state)), 1e-12f);
    float radius = shock * square * rsqrtf(square);
    float angle = 6.2831853f * uniform(state);
    spot *= __expf(drift + radius * __cosf(angle));
    sum += spot;
    spot *= __expf(drift + radius * __sinf(angle));
    sum += spot;
  }
  float payoff = 0.970446f * fmaxf(sum / DATES - strike, 0.0f);
  if (FIXED) {
    for (int offset = 16; offset > 0; offset /= 2)
      payoff += __shfl_down_sync(0xffffffffu, payoff, offset);
    if (threadIdx.x % 32 != 0)
      return;
  }
  atomicAdd(total, double(payoff));
}

int main(int argc, char **argv)
{
  bool fixed = argc > 1 && !strcmp(argv[1], "fixed");
  double *totals, results[WARMUP + STEPS], began = 0;
  check(cudaMalloc(&totals, sizeof results));
  check(cudaMemset(totals, 0, sizeof results));
  auto simulate = fixed ? price<true> : price<false>;
  for (int step = 0; step < WARMUP + STEPS; step++) {
    if (step == WARMUP)
      began = finished_ms();
    simulate<<<PATHS / 256, 256>>>(totals + step, 80.0f + 0.5f * step);
  }
  printf("loop_ms=%.2f steps=%d\n", finished_ms() - began, STEPS);
  check(cudaMemcpy(results, totals, sizeof results, cudaMemcpyDeviceToHost));
  printf("at the money %.4f\n", results[40] / PATHS);
  check(cudaFree(totals));
}
