// Price a ladder of Asian call options by Monte Carlo.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

static void check(cudaError_t status)
{
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

constexpr int WARMUP = 2, STEPS = 48, PATHS = 1 << 22, DAYS = 252, THREADS = 256;
constexpr float SPOT = 100.0f, DRIFT = 0.01f / DAYS, DAILY_VOL = 0.0126f;

__device__ float uniform(unsigned &state)
{
  state = state * 747796405u + 2891336453u;
  unsigned word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
  return ((((word >> 22) ^ word) >> 9) + 0.5f) * (1.0f / 8388608.0f);
}

template <bool Fixed> __global__ void price(float strike, double *moments)
{
  unsigned state = (blockIdx.x * blockDim.x + threadIdx.x) * 2654435761u;
  float level = SPOT, total = 0.0f;
  for (int day = 0; day < DAYS; day += 2) {
    float radius = DAILY_VOL * sqrtf(fabsf(2.0f * __logf(uniform(state))));
    float sine, cosine;
    __sincosf(6.2831853f * uniform(state), &sine, &cosine);
    level *= __expf(DRIFT + radius * sine);
    total += level;
    level *= __expf(DRIFT + radius * cosine);
    total += level;
  }
  double payoff = fmaxf(total / DAYS - strike, 0.0f), square = payoff * payoff;
  if (Fixed) {
    for (int offset = 16; offset > 0; offset /= 2) {
      payoff += __shfl_down_sync(0xffffffffu, payoff, offset);
      square += __shfl_down_sync(0xffffffffu, square, offset);
    }
    if (threadIdx.x % 32 != 0)
      return;
  }
  atomicAdd(&moments[0], payoff);
  atomicAdd(&moments[1], square);
}

int main(int argc, char **argv)
{
  bool fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
  double *moments, results[2 * (WARMUP + STEPS)];
  check(cudaMalloc(&moments, sizeof(results)));
  check(cudaMemset(moments, 0, sizeof(results)));
  auto kernel = fixed ? price<true> : price<false>;

  auto began = std::chrono::steady_clock::now();
  for (int step = 0; step < WARMUP + STEPS; ++step) {
    if (step == WARMUP) {
      check(cudaDeviceSynchronize());
      began = std::chrono::steady_clock::now();
    }
    kernel<<<PATHS / THREADS, THREADS>>>(75.0f + step, moments + 2 * step);
  }
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
  printf("loop_ms=%.2f steps=%d\n", took.count(), STEPS);

  check(cudaMemcpy(results, moments, sizeof(results), cudaMemcpyDeviceToHost));
  double mean = results[50] / PATHS;
  printf("at the money: mean %.4f, variance %.2f\n", mean, results[51] / PATHS - mean * mean);
  check(cudaFree(moments));
}
