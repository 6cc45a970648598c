/* ---- Integers. Every operator is defined on every operand. ---- */

/* Many processors divide 32 bits two or three times as fast as 64, and indices rarely need more. */
#define RT_DIVIDES_NARROWLY(N, a, b) \
  (N == 64 && !__builtin_constant_p(b) && (((uint64_t)(a) | ((uint64_t)(b) - 1)) >> 31) == 0)

/* S and U are the signed and unsigned types of N bits; W is U, or wider where C would promote U to int. */
#define RT_INTEGERS(N, S, U, W) \
  RT_INLINE S add##N(S a, S b) { return (S)((W)a + (W)b); } \
  RT_INLINE S sub##N(S a, S b) { return (S)((W)a - (W)b); } \
  RT_INLINE S mul##N(S a, S b) { return (S)((W)a * (W)b); } \
  RT_INLINE S neg_i##N(S a) { return sub##N(0, a); } \
  RT_INLINE S udiv##N(S a, S b) { \
    if (RT_DIVIDES_NARROWLY(N, a, b)) return (S)((uint32_t)a / (uint32_t)b); \
    return b == 0 ? 0 : (S)((U)a / (U)b); \
  } \
  RT_INLINE S umod##N(S a, S b) { \
    if (RT_DIVIDES_NARROWLY(N, a, b)) return (S)((uint32_t)a % (uint32_t)b); \
    return b == 0 ? 0 : (S)((U)a % (U)b); \
  } \
  RT_INLINE S squot##N(S a, S b) { \
    if (RT_DIVIDES_NARROWLY(N, a, b)) return udiv##N(a, b); \
    return RT_UNLIKELY(b == 0 || b == -1) ? neg_i##N((S)(a & b)) : (S)(a / b); \
  } \
  RT_INLINE S srem##N(S a, S b) { \
    if (RT_DIVIDES_NARROWLY(N, a, b)) return umod##N(a, b); \
    return RT_UNLIKELY(b == 0 || b == -1) ? 0 : (S)(a % b); \
  } \
  RT_INLINE S sdiv##N(S a, S b) { \
    if (RT_DIVIDES_NARROWLY(N, a, b)) return udiv##N(a, b); \
    S rest = srem##N(a, b); \
    return (S)(squot##N(a, b) - (b < 0 ? rest > 0 : rest < 0)); \
  } \
  RT_INLINE S smod##N(S a, S b) { \
    if (RT_DIVIDES_NARROWLY(N, a, b)) return umod##N(a, b); \
    if (__builtin_constant_p(b) && b > 0 && (b & (b - 1)) == 0) return (S)(a & (b - 1)); \
    S rest = srem##N(a, b); \
    return (S)(rest + ((b < 0 ? rest > 0 : rest < 0) ? b : 0)); \
  } \
  RT_INLINE S sdiv_up##N(S a, S b) { return sdiv##N(add##N(a, sub##N(b, 1)), b); } \
  RT_INLINE S udiv_up##N(S a, S b) { return udiv##N(add##N(a, sub##N(b, 1)), b); } \
  RT_INLINE bool eq_i##N(S a, S b) { return a == b; } \
  RT_INLINE bool slt##N(S a, S b) { return a < b; } \
  RT_INLINE bool sle##N(S a, S b) { return a <= b; } \
  RT_INLINE bool ult##N(S a, S b) { return (U)a < (U)b; } \
  RT_INLINE bool ule##N(S a, S b) { return (U)a <= (U)b; } \
  RT_INLINE S cond_i##N(bool is_first, S a, S b) { return is_first ? a : b; } \
  RT_INLINE S smin##N(S a, S b) { return a < b ? a : b; } \
  RT_INLINE S smax##N(S a, S b) { return a < b ? b : a; } \
  RT_INLINE S umin##N(S a, S b) { return (U)a < (U)b ? a : b; } \
  RT_INLINE S umax##N(S a, S b) { return (U)a < (U)b ? b : a; } \
  RT_INLINE S shl##N(S a, S b) { return (S)((W)a << ((W)b % (8 * sizeof(W)))); } \
  RT_INLINE S lshr##N(S a, S b) { return (S)((W)(U)a >> ((W)b % (8 * sizeof(W)))); } \
  RT_INLINE S ashr##N(S a, S b) { return (S)(a >> ((W)b % (8 * sizeof(W)))); } \
  RT_INLINE S and##N(S a, S b) { return (S)(a & b); } \
  RT_INLINE S or##N(S a, S b) { return (S)(a | b); } \
  RT_INLINE S xor##N(S a, S b) { return (S)(a ^ b); } \
  RT_INLINE S complement##N(S a) { return (S)~a; } \
  RT_INLINE S abs##N(S a) { return a < 0 ? neg_i##N(a) : a; } \
  RT_INLINE S ssignum##N(S a) { return (S)((a > 0) - (a < 0)); } \
  RT_INLINE S usignum##N(S a) { return a != 0; } \
  RT_INLINE S pow##N(S base, S exponent) { \
    S power = 1; \
    for (U left = (U)exponent; left != 0; left >>= 1, base = mul##N(base, base)) { \
      if (left & 1) power = mul##N(power, base); \
    } \
    return power; \
  } \
  RT_INLINE int32_t clz##N(S a) { return a == 0 ? N : __builtin_clzll((U)a) - (64 - N); } \
  RT_INLINE int32_t ctz##N(S a) { return a == 0 ? N : __builtin_ctzll((U)a); } \
  RT_INLINE int32_t popc##N(S a) { return __builtin_popcountll((U)a); } \
  RT_INLINE S umul_hi##N(S a, S b) { return (S)rt_high_product((U)a, (U)b, N); } \
  RT_INLINE S smul_hi##N(S a, S b) { \
    return sub##N(umul_hi##N(a, b), add##N(a < 0 ? b : 0, b < 0 ? a : 0)); \
  } \
  RT_INLINE S umad_hi##N(S a, S b, S c) { return add##N(umul_hi##N(a, b), c); } \
  RT_INLINE S smad_hi##N(S a, S b, S c) { return add##N(smul_hi##N(a, b), c); }

RT_INLINE uint64_t rt_high_product(uint64_t a, uint64_t b, int bits) {
  if (bits < 64) return a * b >> (bits & 63);
#ifdef __SIZEOF_INT128__
  return (uint64_t)(__extension__(unsigned __int128)a * b >> 64);
#else
  uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b, a_high = a >> 32, b_high = b >> 32;
  uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
  return a_high * b_high + (middle >> 32) + ((a_low * b_high + (uint32_t)middle) >> 32);
#endif
}

RT_INTEGERS(8, int8_t, uint8_t, uint32_t)
RT_INTEGERS(16, int16_t, uint16_t, uint32_t)
RT_INTEGERS(32, int32_t, uint32_t, uint32_t)
RT_INTEGERS(64, int64_t, uint64_t, uint64_t)

/* The size of an allocation must not wrap around to a small one. */
RT_INLINE int64_t rt_size_product(int64_t a, int64_t b) {
  int64_t product;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

RT_INLINE bool eq_bool(bool a, bool b) { return a == b; }
RT_INLINE bool cond_bool(bool is_first, bool a, bool b) { return is_first ? a : b; }
RT_INLINE bool llt(bool a, bool b) { return a < b; }
RT_INLINE bool lle(bool a, bool b) { return a <= b; }
RT_INLINE bool logand(bool a, bool b) { return a & b; }
RT_INLINE bool logor(bool a, bool b) { return a | b; }
RT_INLINE bool neg_bool(bool a) { return !a; }
