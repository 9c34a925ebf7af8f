// Synthesise seabed height tiles from a wave spectrum and keep a running mean depth.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>

constexpr int WARMUP = 3, STEPS = 30, WIDTH = 4096, HEIGHT = 2048, WAVES = 512;
constexpr size_t BYTES = sizeof(float) * WIDTH * HEIGHT;

static void check(cudaError_t status)
{
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

__global__ void synthesise(float *heights, int tile)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = float(i % WIDTH) / WIDTH + tile, y = float(i / WIDTH) / HEIGHT;
  float sum = 0.0f, amplitude = 1.0f, kx = 1.0f, ky = 0.0f;
  for (int wave = 0; wave < WAVES; ++wave) {
    sum += amplitude * __sinf(kx * x + ky * y);
    float turned = 0.6f * kx - 0.81f * ky;
    ky = 0.81f * kx + 0.6f * ky;
    kx = turned;
    amplitude *= 0.99f;
  }
  heights[i] = sum;
}

static double survey(float *heights, float *host, int tile)
{
  synthesise<<<WIDTH * HEIGHT / 256, 256>>>(heights, tile);
  check(cudaGetLastError());
  check(cudaMemcpy(host, heights, BYTES, cudaMemcpyDeviceToHost));
  double total = 0;
  for (int row = 0; row < HEIGHT; ++row)
    total += host[row * WIDTH + WIDTH / 2];
  return total / HEIGHT;
}

int main(int argc, char **argv)
{
  bool fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
  float *heights = nullptr, *host = nullptr;
  check(cudaMalloc(&heights, BYTES));
  if (fixed)
    check(cudaMallocHost(reinterpret_cast<void **>(&host), BYTES));
  double depth = 0;
  auto began = std::chrono::steady_clock::now();
  for (int step = 0; step < WARMUP + STEPS; ++step) {
    if (step == WARMUP)
      began = std::chrono::steady_clock::now();
    if (!fixed)
      check(cudaMallocHost(&host, BYTES));
    depth += survey(heights, host, step);
    if (!fixed)
      check(cudaFreeHost(host));
  }
  std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
  printf("loop_ms=%.2f steps=%d\n", took.count(), STEPS);
  printf("mean depth %.4f\n", depth / (WARMUP + STEPS));
  check(cudaFree(heights));
  return fixed ? cudaFreeHost(host) : 0;
}
