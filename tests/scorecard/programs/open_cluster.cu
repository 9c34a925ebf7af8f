// Follow the stars of a globular cluster by direct summation of their gravity.
#include <chrono>
#include <cstdio>
#include <cstdlib>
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

constexpr int WARMUP = 3, STEPS = 30, BLOCK = 256, STARS = 132 * 4 * BLOCK;
constexpr float DT = 1e-3f;

__global__ void seed(float4 *position, float4 *velocity)
{
  int i = blockIdx.x * BLOCK + threadIdx.x;
  position[i] = make_float4(sinf(0.37f * i), cosf(0.11f * i), sinf(0.053f * i), 1.0f / STARS);
  velocity[i] = make_float4(0, 0, 0, 0);
}

__global__ void advance(const float4 *position, float4 *moved, float4 *velocity)
{
  __shared__ float4 tile[BLOCK];
  int i = blockIdx.x * BLOCK + threadIdx.x;
  float4 p = position[i], v = velocity[i];
  float ax = 0, ay = 0, az = 0;
  for (int first = 0; first < STARS; first += BLOCK) {
    tile[threadIdx.x] = position[first + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (int j = 0; j < BLOCK; j++) {
      float4 q = tile[j];
      float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
      float inverse = rsqrtf(1e-4f + dx * dx + dy * dy + dz * dz);
      float pull = q.w * inverse * inverse * inverse;
      ax += pull * dx, ay += pull * dy, az += pull * dz;
    }
    __syncthreads();
  }
  v = make_float4(v.x + DT * ax, v.y + DT * ay, v.z + DT * az, 0);
  velocity[i] = v;
  moved[i] = make_float4(p.x + DT * v.x, p.y + DT * v.y, p.z + DT * v.z, p.w);
}

int main()
{
  float4 *position, *moved, *velocity, star;
  check(cudaMalloc(&position, sizeof(float4) * STARS));
  check(cudaMalloc(&moved, sizeof(float4) * STARS));
  check(cudaMalloc(&velocity, sizeof(float4) * STARS));
  seed<<<STARS / BLOCK, BLOCK>>>(position, velocity);
  double began = 0;
  for (int step = 0; step < WARMUP + STEPS; step++) {
    if (step == WARMUP)
      began = finished_ms();
    advance<<<STARS / BLOCK, BLOCK>>>(position, moved, velocity);
    std::swap(position, moved);
  }
  printf("loop_ms=%.2f steps=%d\n", finished_ms() - began, STEPS);
  check(cudaMemcpy(&star, position, sizeof star, cudaMemcpyDeviceToHost));
  printf("first star at %.4f %.4f %.4f\n", star.x, star.y, star.z);
  check(cudaFree(position));
  check(cudaFree(moved));
  check(cudaFree(velocity));
}
