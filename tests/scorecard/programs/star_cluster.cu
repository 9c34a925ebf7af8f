// Integrate the orbits of a star cluster by direct summation.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

static void check(cudaError_t status)
{
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

constexpr int WARMUP = 2, STEPS = 30, THREADS = 256, STARS = 132 * 6 * THREADS;
constexpr float DT = 1e-3f, SOFTENING = 1e-4f;

__global__ void advance(const float4 *__restrict__ now, float4 *__restrict__ next,
                        float4 *__restrict__ velocity)
{
  __shared__ float4 tile[THREADS];
  int star = blockIdx.x * THREADS + threadIdx.x;
  float4 me = now[star];
  float ax = 0.0f, ay = 0.0f, az = 0.0f;
  for (int first = 0; first < STARS; first += THREADS) {
    tile[threadIdx.x] = now[first + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (int j = 0; j < THREADS; ++j) {
      float4 other = tile[j];
      float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
      float inverse = rsqrtf(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, SOFTENING))));
      float pull = other.w * inverse * inverse * inverse;
      ax += pull * dx;
      ay += pull * dy;
      az += pull * dz;
    }
    __syncthreads();
  }
  float4 v = velocity[star];
  v = make_float4(v.x + DT * ax, v.y + DT * ay, v.z + DT * az, 0.0f);
  velocity[star] = v;
  next[star] = make_float4(me.x + DT * v.x, me.y + DT * v.y, me.z + DT * v.z, me.w);
}

static float coordinate()
{
  return 2.0f * rand() / RAND_MAX - 1.0f;
}

int main()
{
  std::vector<float4> stars(STARS);
  for (float4 &star : stars)
    star = make_float4(coordinate(), coordinate(), coordinate(), 1.0f / STARS);
  size_t bytes = STARS * sizeof(float4);
  float4 *now, *next, *velocity;
  check(cudaMalloc(&now, bytes));
  check(cudaMalloc(&next, bytes));
  check(cudaMalloc(&velocity, bytes));
  check(cudaMemcpy(now, stars.data(), bytes, cudaMemcpyHostToDevice));
  check(cudaMemset(velocity, 0, bytes));

  auto began = std::chrono::steady_clock::now();
  for (int step = 0; step < WARMUP + STEPS; ++step) {
    if (step == WARMUP) {
      check(cudaDeviceSynchronize());
      began = std::chrono::steady_clock::now();
    }
    advance<<<STARS / THREADS, THREADS>>>(now, next, velocity);
    std::swap(now, next);
  }
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
  printf("loop_ms=%.2f steps=%d\n", took.count(), STEPS);

  check(cudaMemcpy(stars.data(), now, bytes, cudaMemcpyDeviceToHost));
  printf("first star at x = %.4f\n", stars[0].x);
  check(cudaFree(now));
  check(cudaFree(next));
  check(cudaFree(velocity));
}
