/* Factors a matrix several times, checks each result, and prints the median time. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cholesky.h"

enum { ROUNDS = 3, MOST_ROWS = 1 << 15 };

/* An element of a symmetric matrix, which its large diagonal makes positive definite. */
static double element(size_t size, size_t i, size_t j) {
  return i == j ? (double)size : (double)((i * j * 7 + i + j) % 101) / 101 - 0.5;
}

/* ‖Ax − LLᵀx‖ / ‖Ax‖ for one fixed x, which takes far less time than forming LLᵀ. `y` has room for a row. */
static double residual(const double *l, size_t size, double *y) {
  double error = 0, norm = 0;
  for (size_t j = 0; j < size; j++) y[j] = 0;
  for (size_t i = 0; i < size; i++)
    for (size_t j = 0; j <= i; j++) y[j] += l[i * size + j] * (double)(1 + i % 7);
  for (size_t i = 0; i < size; i++) {
    double expected = 0, found = 0;
    for (size_t j = 0; j < size; j++) expected += element(size, i, j) * (double)(1 + j % 7);
    for (size_t j = 0; j <= i; j++) found += l[i * size + j] * y[j];
    error += (found - expected) * (found - expected), norm += expected * expected;
  }
  return sqrt(error / norm);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A number from 1 to MOST_ROWS, or else 0. */
static size_t length_of(const char *text) {
  char *end;
  unsigned long length = strtoul(text, &end, 10);
  return *end == '\0' && length <= MOST_ROWS ? length : 0;
}

int main(int count, char **arguments) {
  size_t size = count == 4 ? length_of(arguments[1]) : 0, tile = count == 4 ? length_of(arguments[2]) : 0;
  if (size == 0 || tile == 0) {
    fprintf(stderr, "usage: %s ROWS TILE cpu|opencl|cuda|all\nROWS and TILE are 1 to %d.\n", arguments[0], MOST_ROWS);
    return 2;
  }
  double *matrix = calloc(size + 1, size * sizeof *matrix), times[ROUNDS], worst = 0;
  if (matrix == NULL) return perror("the matrix"), 1;

  start(arguments[3]);
  for (int round = 0; round < ROUNDS; round++) {
    for (size_t i = 0; i < size; i++)
      for (size_t j = 0; j <= i; j++) matrix[i * size + j] = element(size, i, j);
    double begun = seconds();
    factor(matrix, size, tile);
    times[round] = seconds() - begun;
    double error = residual(matrix, size, matrix + size * size);
    if (!(error <= 8 * (double)size * DBL_EPSILON)) return fprintf(stderr, "the factor is wrong by %g\n", error), 1;
    worst = fmax(worst, error);
  }
  stop();

  qsort(times, ROUNDS, sizeof *times, ascending);
  double median = times[ROUNDS / 2];
  printf("%.1f ms, %.1f GFLOP/s, residual %.1e\n", median * 1e3, pow((double)size, 3) / 3 / median / 1e9, worst);
  free(matrix);
  return 0;
}
