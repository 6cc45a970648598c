/* ---- Basics ---- */

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if RT_HOSTED
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
/* These leave out parts of windows.h, one of which has names that start with RT_. */
#define WIN32_LEAN_AND_MEAN
#define NOGDI
#define NOUSER
#include <fcntl.h>
#include <io.h>
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#endif
#endif

/* A program uses only some of the support code. */
#define RT_SUPPORT static __attribute__((unused))
#define RT_INLINE static inline __attribute__((unused, always_inline))
#define RT_COLD static __attribute__((unused, cold, noinline))
#define RT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum { RT_OK = 0, RT_OTHER_ERROR = 1, RT_PROGRAM_ERROR = 2, RT_OUT_OF_MEMORY = 3 };

/* A reference to memory. Without an owner it is borrowed, from something that outlives it. */
struct rt_mem {
  void *data;
  struct rt_block *owner;
};

#define RT_NO_MEM ((struct rt_mem){NULL, NULL})
