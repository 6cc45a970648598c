/* What the example's parts share. Matrices are in rows, and only their lower triangles count. */
#include <stddef.h>

struct tile {
  double *data;
  size_t rows, columns, pitch;
};

/* The operations on tiles. Each changes its last operand. */
enum operation {
  POTRF, /* a becomes l, where a = l lᵀ */
  TRSM,  /* (l, b): b becomes b l⁻ᵀ */
  SYRK,  /* (a, c): c becomes c − a aᵀ */
  GEMM,  /* (a, b, c): c becomes c − a bᵀ */
  OPERATIONS
};

/* Runs one on the CPU. It returns 1 if the matrix is not positive definite, and otherwise 0. */
int operate(enum operation operation, const struct tile *operands);

/* Each runtime has these. `where` is "cpu", "opencl", "cuda" or "all". They end the program if they fail. */
void start(const char *where);
void factor(double *matrix, size_t size, size_t tile);
void stop(void);
