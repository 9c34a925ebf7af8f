// Simulate how hot spots on a silicon wafer spread and cool.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

static void check(cudaError_t status)
{
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

constexpr int WARMUP = 2, STEPS = 36, SWEEPS = 16, SIDE = 8192;

__global__ void deposit(float *heat)
{
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  heat[cell] = (cell / SIDE % 512 < 32 && cell % 512 < 32) ? 900.0f : 300.0f;
}

template <bool Fixed>
__global__ void diffuse(const float *__restrict__ now, float *__restrict__ next, float alpha)
{
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= SIDE - 1 || y >= SIDE - 1)
    return;
  int cell = Fixed ? y * SIDE + x : x * SIDE + y;
  float around = now[cell - 1] + now[cell + 1] + now[cell - SIDE] + now[cell + SIDE];
  next[cell] = now[cell] + alpha * (around - 4.0f * now[cell]);
}

int main(int argc, char **argv)
{
  bool fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
  float *now, *next;
  check(cudaMalloc(&now, sizeof(float) * SIDE * SIDE));
  check(cudaMalloc(&next, sizeof(float) * SIDE * SIDE));
  deposit<<<SIDE * SIDE / 256, 256>>>(now);
  deposit<<<SIDE * SIDE / 256, 256>>>(next);
  auto kernel = fixed ? diffuse<true> : diffuse<false>;
  dim3 block(32, 8), grid(SIDE / 32, SIDE / 8);

  auto began = std::chrono::steady_clock::now();
  for (int step = 0; step < WARMUP + STEPS; ++step) {
    if (step == WARMUP) {
      check(cudaDeviceSynchronize());
      began = std::chrono::steady_clock::now();
    }
    for (int sweep = 0; sweep < SWEEPS; ++sweep) {
      kernel<<<grid, block>>>(now, next, 0.2f);
      std::swap(now, next);
    }
  }
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
  printf("loop_ms=%.2f steps=%d\n", took.count(), STEPS);

  float probe;
  check(cudaMemcpy(&probe, now + 528 * SIDE + 528, sizeof(float), cudaMemcpyDeviceToHost));
  printf("probe %.2f K\n", probe);
  check(cudaFree(now));
  check(cudaFree(next));
}
