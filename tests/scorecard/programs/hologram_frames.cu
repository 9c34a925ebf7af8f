// Render the frames of a point-cloud hologram and hand them to the display driver.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

constexpr int kWarmup = 3, kSteps = 32, kWidth = 4096, kHeight = 2048, kPoints = 512;
constexpr size_t kBytes = sizeof(float) * kWidth * kHeight;

void check(cudaError_t status)
{
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

__global__ void interfere(float *field, float turn)
{
  __shared__ float3 points[kPoints];
  for (int p = threadIdx.x; p < kPoints; p += blockDim.x) {
    float angle = turn + 0.37f * p;
    points[p] = make_float3(2048 + 2 * p * __cosf(angle), 1024 + p * __sinf(angle), 4e6f + 900 * p);
  }
  __syncthreads();
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  float sum = 0;
  for (int p = 0; p < kPoints; ++p) {
    float dx = x - points[p].x, dy = y - points[p].y;
    float squared = dx * dx + dy * dy + points[p].z, inverse = rsqrtf(squared);
    sum += inverse * __cosf(0.8f * squared * inverse);
  }
  field[y * kWidth + x] = sum;
}

struct Frame {
  float *pixels = nullptr;
  Frame()
  {
    check(cudaMallocHost(&pixels, kBytes));
  }
  Frame(const Frame &) = delete;
  ~Frame()
  {
    cudaFreeHost(pixels);
  }
};

double present(const Frame &frame)
{
  double level = 0;
  for (int x = 0; x < kWidth; ++x)
    level += frame.pixels[kHeight / 2 * kWidth + x];
  return level;
}

int main(int argc, char **argv)
{
  const bool fixed = argc > 1 && !strcmp(argv[1], "fixed");
  float *field;
  check(cudaMalloc(&field, kBytes));
  std::unique_ptr<Frame> frame;
  double level = 0;
  auto began = std::chrono::steady_clock::now();
  for (int step = 0; step < kWarmup + kSteps; ++step) {
    if (step == kWarmup)
      began = std::chrono::steady_clock::now();
    if (!fixed || !frame)
      frame = std::make_unique<Frame>();
    interfere<<<dim3(kWidth / 256, kHeight), 256>>>(field, 0.02f * step);
    check(cudaMemcpy(frame->pixels, field, kBytes, cudaMemcpyDeviceToHost));
    level += present(*frame);
  }
  check(cudaDeviceSynchronize());
  std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
  printf("loop_ms=%.2f steps=%d\n", took.count(), kSteps);
  printf("level %.4f\n", level);
  check(cudaFree(field));
}
