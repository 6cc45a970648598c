// What the mocks of the driver and of NVRTC have in common.
#include <cstdio>
#include <cstdlib>

#define REQUIRE(rule) ((rule) ? (void)0 : (fprintf(stderr, "mock CUDA: %s: %s\n", __func__, #rule), abort()))
#define API extern "C" int

enum { SUCCESS = 0 };

static int setting(const char *variable, int otherwise) { return getenv(variable) ? atoi(getenv(variable)) : otherwise; }
