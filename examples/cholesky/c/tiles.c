/* The operations on tiles, for the CPU. ../tiles.cl has them for devices. */
#include <math.h>
#include <stdbool.h>

#include "cholesky.h"

#define ROW(tile, i) ((tile).data + (i) * (tile).pitch)

/* It keeps eight sums, so that the compiler may use vectors. */
static double dot(const double *x, const double *y, size_t length) {
  double sums[8] = {0}, total = 0;
  size_t k = 0;
  for (; k + 8 <= length; k += 8)
    for (size_t lane = 0; lane < 8; lane++) sums[lane] += x[k + lane] * y[k + lane];
  for (; k < length; k++) total += x[k] * y[k];
  for (size_t lane = 0; lane < 8; lane++) total += sums[lane];
  return total;
}

/* Solves for the first `length` elements of a row. */
static void solve(struct tile l, double *row, size_t length) {
  for (size_t j = 0; j < length; j++) row[j] = (row[j] - dot(row, ROW(l, j), j)) / ROW(l, j)[j];
}

static int potrf(struct tile a) {
  for (size_t i = 0; i < a.rows; i++) {
    double *row = ROW(a, i);
    solve(a, row, i);
    double square = row[i] - dot(row, row, i);
    if (!(square > 0)) return 1;
    row[i] = sqrt(square);
  }
  return 0;
}

static void subtract_product(struct tile a, struct tile b, struct tile c, bool is_lower) {
  for (size_t i = 0; i < c.rows; i++)
    for (size_t j = 0; j < (is_lower ? i + 1 : c.columns); j++) ROW(c, i)[j] -= dot(ROW(a, i), ROW(b, j), a.columns);
}

int operate(enum operation operation, const struct tile *operands) {
  if (operation == POTRF) return potrf(operands[0]);
  if (operation == TRSM)
    for (size_t i = 0; i < operands[1].rows; i++) solve(operands[0], ROW(operands[1], i), operands[1].columns);
  if (operation == SYRK) subtract_product(operands[0], operands[0], operands[1], true);
  if (operation == GEMM) subtract_product(operands[0], operands[1], operands[2], false);
  return 0;
}
