/* ---- Floating point. An f16 is computed as a float, and cut to 16 bits where it is stored. ---- */

#define RT_BITS(N, T) \
  RT_INLINE int##N##_t to_bits_f##N(T x) { return ((union { T number; int##N##_t bits; }){x}).bits; } \
  RT_INLINE T from_bits_f##N(int##N##_t x) { return ((union { int##N##_t bits; T number; }){x}).number; }

RT_BITS(32, float)
RT_BITS(64, double)

/* Rounds towards zero, as Futhark does. */
RT_INLINE int16_t to_bits_f16(float x) {
  uint32_t bits = (uint32_t)to_bits_f32(x), fraction = bits & 0x7fffff, half;
  int exponent = (int)(bits >> 23 & 0xff) - 127;
  if (exponent == 128 && fraction != 0) half = 0x7c00 | (fraction >> 13 ? fraction >> 13 : 0x200);
  else if (exponent > 15) half = 0x7c00;
  else if (exponent >= -14) half = (uint32_t)(exponent + 15) << 10 | fraction >> 13;
  else if (exponent >= -24) half = (fraction | 0x800000) >> (-1 - exponent);
  else half = 0;
  return (int16_t)((bits >> 16 & 0x8000) | half);
}

RT_INLINE float from_bits_f16(int16_t half) {
  uint32_t size = (uint32_t)half & 0x7fff, bits;
  if (size >= 0x7c00) bits = size << 13 | 0x7f800000;
  else if (size >= 0x400) bits = (size << 13) + ((uint32_t)(127 - 15) << 23);
  else bits = (uint32_t)to_bits_f32((float)size * 0x1p-24f);
  return from_bits_f32((int32_t)(((uint32_t)half & 0x8000) << 16 | bits));
}

RT_INLINE float nextafter_f16(float x, float towards) {
  int16_t bits = to_bits_f16(x);
  x = from_bits_f16(bits);
  towards = from_bits_f16(to_bits_f16(towards));
  if (__builtin_isunordered(x, towards)) return x + towards;
  if (x == towards) return towards;
  if (x == 0) return __builtin_copysignf(0x1p-24f, towards);
  return from_bits_f16((int16_t)(bits + ((x < towards) == (x > 0) ? 1 : -1)));
}

RT_INLINE float nextafter_f32(float x, float towards) { return __builtin_nextafterf(x, towards); }
RT_INLINE double nextafter_f64(double x, double towards) { return __builtin_nextafter(x, towards); }

#define RT_MATHS_1(name, N, T, F) RT_INLINE T name##_f##N(T x) { return __builtin_##name##F(x); }
#define RT_MATHS_2(name, N, T, F) RT_INLINE T name##_f##N(T x, T y) { return __builtin_##name##F(x, y); }

/* A function of an angle in half turns, and its inverse. */
#define RT_PI 3.14159265358979323846
#define RT_HALF_TURNS(name, N, T) \
  RT_INLINE T name##pi_f##N(T x) { return name##_f##N((T)RT_PI * x); } \
  RT_INLINE T a##name##pi_f##N(T x) { return a##name##_f##N(x) / (T)RT_PI; }

/* F is the suffix of the C library's functions on T. */
#define RT_FLOATS(N, T, F) \
  RT_INLINE T fadd##N(T a, T b) { return a + b; } \
  RT_INLINE T fsub##N(T a, T b) { return a - b; } \
  RT_INLINE T fmul##N(T a, T b) { return a * b; } \
  RT_INLINE T fdiv##N(T a, T b) { return a / b; } \
  RT_INLINE T fmod##N(T a, T b) { return __builtin_fmod##F(a, b); } \
  RT_INLINE T fpow##N(T a, T b) { return __builtin_pow##F(a, b); } \
  RT_INLINE T fmin##N(T a, T b) { return RT_UNLIKELY(__builtin_isnan(b)) ? a : a < b ? a : b; } \
  RT_INLINE T fmax##N(T a, T b) { return RT_UNLIKELY(__builtin_isnan(b)) ? a : a > b ? a : b; } \
  RT_INLINE T fabs##N(T a) { return __builtin_fabs##F(a); } \
  RT_INLINE T fsignum##N(T a) { return __builtin_isnan(a) ? a : (T)((a > 0) - (a < 0)); } \
  RT_INLINE T neg_f##N(T a) { return -a; } \
  RT_INLINE T cond_f##N(bool is_first, T a, T b) { return is_first ? a : b; } \
  RT_INLINE bool eq_f##N(T a, T b) { return a == b; } \
  RT_INLINE bool lt##N(T a, T b) { return a < b; } \
  RT_INLINE bool le##N(T a, T b) { return a <= b; } \
  RT_MATHS_1(sqrt, N, T, F) RT_MATHS_1(cbrt, N, T, F) RT_MATHS_1(exp, N, T, F) RT_MATHS_1(log, N, T, F) \
  RT_MATHS_1(log2, N, T, F) RT_MATHS_1(log10, N, T, F) RT_MATHS_1(log1p, N, T, F) \
  RT_MATHS_1(sin, N, T, F) RT_MATHS_1(cos, N, T, F) RT_MATHS_1(tan, N, T, F) \
  RT_MATHS_1(asin, N, T, F) RT_MATHS_1(acos, N, T, F) RT_MATHS_1(atan, N, T, F) \
  RT_MATHS_1(sinh, N, T, F) RT_MATHS_1(cosh, N, T, F) RT_MATHS_1(tanh, N, T, F) \
  RT_MATHS_1(asinh, N, T, F) RT_MATHS_1(acosh, N, T, F) RT_MATHS_1(atanh, N, T, F) \
  RT_MATHS_1(erf, N, T, F) RT_MATHS_1(erfc, N, T, F) RT_MATHS_1(ceil, N, T, F) RT_MATHS_1(floor, N, T, F) \
  RT_MATHS_2(atan2, N, T, F) RT_MATHS_2(hypot, N, T, F) RT_MATHS_2(copysign, N, T, F) \
  RT_HALF_TURNS(sin, N, T) RT_HALF_TURNS(cos, N, T) RT_HALF_TURNS(tan, N, T) \
  RT_INLINE T atan2pi_f##N(T y, T x) { return atan2_f##N(y, x) / (T)RT_PI; } \
  RT_INLINE T rsqrt_f##N(T x) { return 1 / sqrt_f##N(x); } \
  RT_INLINE T gamma_f##N(T x) { return __builtin_tgamma##F(x); } \
  RT_INLINE T lgamma_f##N(T x) { return RT_LGAMMA(F, x); } \
  RT_INLINE T round_f##N(T x) { return __builtin_rint##F(x); } \
  RT_INLINE bool isnan_f##N(T x) { return __builtin_isnan(x); } \
  RT_INLINE bool isinf_f##N(T x) { return __builtin_isinf(x); } \
  RT_INLINE T ldexp_f##N(T x, int32_t exponent) { return __builtin_ldexp##F(x, exponent); } \
  RT_INLINE T mad_f##N(T a, T b, T c) { return fadd##N(fmul##N(a, b), c); } \
  RT_INLINE T lerp_f##N(T a, T b, T part) { return mad_f##N(b - a, part, a); } \
  RT_INLINE T fma_f##N(T a, T b, T c) { return __builtin_fma##F(a, b, c); } \
  RT_TO_INTEGER(N, T, F, 32, 2147483648.0) \
  RT_TO_INTEGER(N, T, F, 64, 9223372036854775808.0)

/* NaN and infinity give 0, and any other number out of range the least integer. */
#define RT_TO_INTEGER(N, T, F, M, limit) \
  RT_INLINE int##M##_t fptosi_f##N##_i##M(T x) { \
    if (__builtin_expect(__builtin_fabs##F(x) < (T)limit, 1)) return (int##M##_t)x; \
    return __builtin_isfinite(x) ? INT##M##_MIN : 0; \
  } \
  RT_INLINE int##M##_t fptoui_f##N##_i##M(T x) { \
    return x >= (T)limit && x < 2 * (T)limit ? (int##M##_t)(uint##M##_t)x : fptosi_f##N##_i##M(x); \
  }

RT_FLOATS(16, float, f)
RT_FLOATS(32, float, f)
RT_FLOATS(64, double, )
