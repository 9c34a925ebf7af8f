/* Launches kernels of many shapes, and prints for each launch, in order, how many of its blocks the
 * CUDA runtime says fit on one SM. A preference for the L1 cache is only a wish, which the runtime
 * takes at its word and the driver does not. There it prints how many really ran side by side. */
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

static void check(cudaError_t result)
{
  if (result != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(result));
    std::exit(1);
  }
}

/* The values stay live through the loop, so each takes a register. */
template <int N_VALUES, int STATIC_BYTES> __global__ void hold(float *out, int n_rounds)
{
  __shared__ volatile char fixed[STATIC_BYTES];
  float values[N_VALUES];
#pragma unroll
  for (int i = 0; i < N_VALUES; i++)
    values[i] = out[i];
  for (int round = 0; round < n_rounds; round++)
#pragma unroll
    for (int i = 0; i < N_VALUES; i++)
      values[i] = values[i] * values[(i + 1) % N_VALUES] + 1;
  fixed[threadIdx.x % STATIC_BYTES] = 1;
#pragma unroll
  for (int i = 0; i < N_VALUES; i++)
    out[i] = values[i] + fixed[0];
}

static void launch_shapes(void (*kernel)(float *, int), float *out)
{
  int most_shared = 0;
  cudaFuncAttributes attributes;
  check(cudaDeviceGetAttribute(&most_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  check(cudaFuncGetAttributes(&attributes, kernel));
  most_shared -= static_cast<int>(attributes.sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared));
  for (int threads : {1, 32, 48, 96, 128, 200, 256, 384, 640, 1024}) {
    for (int shared : {0, 1000, 6400, 20000, 40000, most_shared}) {
      int blocks = 0;
      check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
      if (blocks == 0)
        continue;
      kernel<<<3, threads, shared>>>(out, 2);
      check(cudaGetLastError());
      std::printf("%d\n", blocks);
    }
  }
}

__device__ int n_started, n_before_first_end;

__global__ void crowd()
{
  if (threadIdx.x == 0) {
    atomicAdd(&n_started, 1);
    for (int i = 0; i < 300; i++)
      __nanosleep(1000);
    atomicCAS(&n_before_first_end, 0, atomicAdd(&n_started, 0));
  }
  __syncthreads();
}

static void count_crowds(cudaFuncCache preference)
{
  int n_sms = 0, most_blocks = 0;
  check(cudaDeviceGetAttribute(&n_sms, cudaDevAttrMultiProcessorCount, 0));
  check(cudaDeviceGetAttribute(&most_blocks, cudaDevAttrMaxBlocksPerMultiprocessor, 0));
  check(cudaFuncSetCacheConfig(crowd, preference));
  for (int threads : {32, 96, 256, 384, 1024}) {
    for (int shared : {0, 1000, 6400, 20000}) {
      int count = 0, said = 0;
      check(cudaMemcpyToSymbol(n_started, &count, sizeof count));
      check(cudaMemcpyToSymbol(n_before_first_end, &count, sizeof count));
      crowd<<<n_sms * most_blocks, threads, shared>>>();
      check(cudaMemcpyFromSymbol(&count, n_before_first_end, sizeof count));
      check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&said, crowd, threads, shared));
      std::printf("%d\n", (count + n_sms / 2) / n_sms);
      std::fprintf(stderr, "preference %d, %d threads, %d bytes: %d ran, and the runtime says %d\n",
                   preference, threads, shared, count, said * n_sms);
    }
  }
}

int main()
{
  float *out = nullptr;
  check(cudaMalloc(&out, 4096));
  launch_shapes(hold<2, 1>, out);
  launch_shapes(hold<28, 4000>, out);
  launch_shapes(hold<60, 1>, out);
  launch_shapes(hold<120, 12345>, out);
  launch_shapes(hold<200, 1>, out);
  for (int percent : {0, 25, 50, 100}) {
    check(
        cudaFuncSetAttribute(hold<4, 1>, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
    launch_shapes(hold<4, 1>, out);
  }
  count_crowds(cudaFuncCachePreferL1);
  count_crowds(cudaFuncCachePreferEqual);
  check(cudaDeviceSynchronize());
}
