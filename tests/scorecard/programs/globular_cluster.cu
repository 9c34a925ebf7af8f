// Integrate the orbits in a star cluster by direct summation of softened gravity.
#include <chrono>
#include <cstdio>
#include <cuda_runtime.h>
#include <random>
#include <vector>

constexpr int WARMUP = 3, STEPS = 40, TILE = 256, STARS = 528 * TILE;
constexpr float DT = 1e-3f, SOFTENING = 1e-4f;

__global__ void advance(const float4 *__restrict__ now, float4 *__restrict__ next,
                        float4 *__restrict__ velocity)
{
  __shared__ float4 tile[TILE];
  const int i = blockIdx.x * TILE + threadIdx.x;
  const float4 p = now[i];
  float ax = 0.0f, ay = 0.0f, az = 0.0f;
  for (int base = 0; base < STARS; base += TILE) {
    tile[threadIdx.x] = now[base + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (int j = 0; j < TILE; ++j) {
      const float4 q = tile[j];
      const float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
      const float inverse = rsqrtf(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, SOFTENING))));
      const float pull = q.w * inverse * inverse * inverse;
      ax += pull * dx;
      ay += pull * dy;
      az += pull * dz;
    }
    __syncthreads();
  }
  float4 v = velocity[i];
  v = make_float4(v.x + DT * ax, v.y + DT * ay, v.z + DT * az, 0.0f);
  velocity[i] = v;
  next[i] = make_float4(p.x + DT * v.x, p.y + DT * v.y, p.z + DT * v.z, p.w);
}

int main()
{
  std::mt19937 rng(0);
  std::normal_distribution<float> normal;
  std::vector<float4> stars(STARS);
  for (float4 &star : stars)
    star = make_float4(normal(rng), normal(rng), normal(rng), 1.0f / STARS);
  const size_t bytes = STARS * sizeof(float4);
  float4 *position[2], *velocity;
  cudaMalloc(&position[0], bytes);
  cudaMalloc(&position[1], bytes);
  cudaMalloc(&velocity, bytes);
  cudaMemcpy(position[0], stars.data(), bytes, cudaMemcpyHostToDevice);
  cudaMemset(velocity, 0, bytes);

  auto began = std::chrono::steady_clock::now();
  for (int step = 0; step < WARMUP + STEPS; ++step) {
    if (step == WARMUP) {
      cudaDeviceSynchronize();
      began = std::chrono::steady_clock::now();
    }
    advance<<<STARS / TILE, TILE>>>(position[step % 2], position[(step + 1) % 2], velocity);
  }
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("loop_ms=%.2f steps=%d\n", took.count(), STEPS);
  cudaFree(position[0]);
  cudaFree(position[1]);
  cudaFree(velocity);
  return 0;
}
