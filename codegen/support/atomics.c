/* ---- Atomics ---- */

#ifndef GRANULE_SINGLE_CORE

/* Counting orders nothing: the end of a loop publishes what its subtasks wrote. */
#define RT_FETCH(name, operator, N) \
  RT_INLINE int##N##_t atomic_##name##N(rt_cell##N *cell, int##N##_t value) { \
    return __atomic_fetch_##name(cell, value, __ATOMIC_RELAXED); \
  }

/* The exchanges are sequentially consistent, so that programs can build locks from them. */
#define RT_ACCESS(N) \
  RT_INLINE int##N##_t atomic_load##N(rt_cell##N *cell) { return __atomic_load_n(cell, __ATOMIC_RELAXED); } \
  RT_INLINE void atomic_store##N(rt_cell##N *cell, int##N##_t value) { \
    __atomic_store_n(cell, value, __ATOMIC_RELAXED); \
  } \
  RT_INLINE int##N##_t atomic_exchange##N(rt_cell##N *cell, int##N##_t value) { \
    return __atomic_exchange_n(cell, value, __ATOMIC_SEQ_CST); \
  } \
  RT_INLINE bool atomic_compare_exchange##N(rt_cell##N *cell, int##N##_t *expected, int##N##_t value) { \
    return __atomic_compare_exchange_n(cell, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
  }

#else

#define RT_FETCH(name, operator, N) \
  RT_INLINE int##N##_t atomic_##name##N(rt_cell##N *cell, int##N##_t value) { \
    int##N##_t old = *cell; \
    *cell = (int##N##_t)((uint64_t)old operator (uint64_t)value); \
    return old; \
  }

#define RT_ACCESS(N) \
  RT_INLINE int##N##_t atomic_load##N(rt_cell##N *cell) { return *cell; } \
  RT_INLINE void atomic_store##N(rt_cell##N *cell, int##N##_t value) { *cell = value; } \
  RT_INLINE int##N##_t atomic_exchange##N(rt_cell##N *cell, int##N##_t value) { \
    int##N##_t old = *cell; \
    *cell = value; \
    return old; \
  } \
  RT_INLINE bool atomic_compare_exchange##N(rt_cell##N *cell, int##N##_t *expected, int##N##_t value) { \
    int##N##_t old = *cell; \
    bool equal = old == *expected; \
    if (equal) *cell = value; \
    *expected = old; \
    return equal; \
  }

#endif

/* A cell is the bits of an element of any type. */
#define RT_ATOMICS(N) \
  typedef int##N##_t __attribute__((may_alias)) rt_cell##N; \
  RT_FETCH(add, +, N) RT_FETCH(sub, -, N) RT_FETCH(and, &, N) RT_FETCH(or, |, N) RT_FETCH(xor, ^, N) \
  RT_ACCESS(N)

RT_ATOMICS(8)
RT_ATOMICS(16)
RT_ATOMICS(32)
RT_ATOMICS(64)

/* Guards a short section of support code, never the program's own. */
RT_SUPPORT void rt_spin_lock(int32_t *lock) {
  while (atomic_exchange32(lock, 1)) {
    while (atomic_load32(lock)) {
#if RT_HOSTED
      sched_yield();
#endif
    }
  }
}

RT_SUPPORT void rt_spin_unlock(int32_t *lock) { atomic_exchange32(lock, 0); }
