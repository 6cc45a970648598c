/* ---- What differs between operating systems ---- */

#if !RT_HOSTED

RT_INLINE void rt_yield(void) {}

#elif defined(_WIN32)

typedef SRWLOCK rt_mutex;
RT_INLINE bool rt_mutex_init(rt_mutex *mutex) { return InitializeSRWLock(mutex), true; }
RT_INLINE void rt_mutex_destroy(rt_mutex *mutex) { (void)mutex; }
#define rt_mutex_lock AcquireSRWLockExclusive
#define rt_mutex_unlock ReleaseSRWLockExclusive
#define rt_yield SwitchToThread
#define rt_getc _getc_nolock

RT_SUPPORT int64_t rt_nanos(void) {
  LARGE_INTEGER ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks.QuadPart / rate.QuadPart * 1000000000 + ticks.QuadPart % rate.QuadPart * 1000000000 / rate.QuadPart;
}

/* In text mode, Windows changes the line feeds in binary values, and ends the input at the byte 26. */
RT_SUPPORT void rt_use_binary_streams(void) {
  _setmode(_fileno(stdin), _O_BINARY);
  _setmode(_fileno(stdout), _O_BINARY);
}

/* `fopen` would read the path in the system's code page. */
RT_SUPPORT FILE *rt_open_utf8(const char *path, bool for_writing) {
  wchar_t wide[32768];
  errno = EINVAL;
  if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, sizeof wide / sizeof *wide)) return NULL;
  return _wfopen(wide, for_writing ? L"wb" : L"rb");
}

#else

typedef pthread_mutex_t rt_mutex;
RT_INLINE bool rt_mutex_init(rt_mutex *mutex) { return pthread_mutex_init(mutex, NULL) == 0; }
#define rt_mutex_destroy pthread_mutex_destroy
#define rt_mutex_lock pthread_mutex_lock
#define rt_mutex_unlock pthread_mutex_unlock
#define rt_yield sched_yield
#define rt_getc getc_unlocked

RT_SUPPORT int64_t rt_nanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

RT_INLINE void rt_use_binary_streams(void) {}

RT_INLINE FILE *rt_open_utf8(const char *path, bool for_writing) { return fopen(path, for_writing ? "wb" : "rb"); }

#endif

#ifdef _WIN32
#define RT_LGAMMA(F, x) __builtin_lgamma##F(x)
#else
/* Plain lgamma writes a global. */
float lgammaf_r(float x, int *sign);
double lgamma_r(double x, int *sign);
#define RT_LGAMMA(F, x) lgamma##F##_r(x, &(int){0})
#endif
