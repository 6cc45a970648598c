// The kernels as lambdas under granule.hpp, on the default context.
#include <granule.hpp>

#include <array>
#include <functional>

#include "kernels.h"

using Bins = std::array<uint64_t, BINS>;
using granule::parallel_for, granule::parallel_reduce;

static void sum(Args *args) {
  OPERANDS(args);
  out[0] = parallel_reduce(len, uint64_t{0}, [=](size_t i) { return words[i]; }, std::plus<>());
}

static void saxpy(Args *args) {
  OPERANDS(args);
  parallel_for(len, [=](size_t i) { y[i] += 1.5f * x[i]; });
}

static void map(Args *args) {
  OPERANDS(args);
  parallel_for(len, [=](size_t i) { out[i] = mix(words[i], ROUNDS); });
}

static void triangle(Args *args) {
  OPERANDS(args);
  out[0] = parallel_reduce(len, uint64_t{0}, [=](size_t i) { return triangle_row(x, i); }, std::plus<>());
}

static void mandelbrot(Args *args) {
  OPERANDS(args);
  parallel_for(row, [=](size_t i) { mandelbrot_row(i, out + i * row, row); });
}

static void nested(Args *args) {
  OPERANDS(args);
  parallel_for(len / row, [=](size_t outer) {
    parallel_for(row, [=](size_t i) { out[outer * row + i] = mix(words[outer * row + i], ROUNDS); });
  });
}

static void histogram(Args *args) {
  OPERANDS(args);
  auto count = [=](size_t start, size_t end, Bins &bins) {
    for (size_t i = start; i < end; i++) bins[words[i] % BINS]++;
  };
  auto add = [](Bins left, const Bins &right) {
    for (size_t bin = 0; bin < BINS; bin++) left[bin] += right[bin];
    return left;
  };
  Bins bins = parallel_reduce(len, Bins{}, count, add);
  memcpy(out, bins.data(), sizeof bins);
}

static void varied(Args *args) {
  OPERANDS(args);
  parallel_for(len, [=](size_t i) { out[i] = mix(1, words[i]); });
}

// The default context takes its size from the environment, where the harness has put it.
const Kernel *parallel_kernels(size_t) {
  static const Kernel kernels[] = {sum, saxpy, map, triangle, mandelbrot, nested, histogram, varied};
  return kernels;
}
