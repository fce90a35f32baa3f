// CUDA's vector types, and the built-in functions that involve one thread only.
#pragma once

// In C++ this header puts the float and double overloads in the global namespace, where CUDA has them.
#include <math.h>
#include <string.h>

#include <type_traits>

#define VECTOR_OF_2(name, T)           \
  struct alignas(2 * sizeof(T)) name { \
    T x, y;                            \
  };                                   \
  inline name make_##name(T x, T y) { return {x, y}; }

#define VECTOR_OF_4(name, T)           \
  struct alignas(4 * sizeof(T)) name { \
    T x, y, z, w;                      \
  };                                   \
  inline name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }

VECTOR_OF_2(short2, short)
VECTOR_OF_2(int2, int)
VECTOR_OF_2(uint2, unsigned)
VECTOR_OF_2(ulonglong2, unsigned long long)
VECTOR_OF_2(float2, float)
VECTOR_OF_2(double2, double)
VECTOR_OF_4(short4, short)
VECTOR_OF_4(int4, int)
VECTOR_OF_4(uint4, unsigned)
VECTOR_OF_4(float4, float)

#undef VECTOR_OF_2
#undef VECTOR_OF_4

namespace standIn {

// T, for a parameter that is converted to it and takes no part in deducing it.
template <class T>
using Same = std::enable_if_t<true, T>;

// The same for integers only: floating-point atomics would make results depend on timing.
template <class T>
using Integer = std::enable_if_t<std::is_integral_v<T>, T>;

template <class A, class B>
using Number = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>, decltype(A() + B())>;

template <class T, class Change>
T update(T* word, Change change) {
  T old = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(word, &old, change(old), true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
  return old;
}

}  // namespace standIn

// Of floating-point numbers, a NaN loses.
template <class A, class B, class T = standIn::Number<A, B>>
T min(A a, B b) { return T(b) < T(a) || a != a ? T(b) : T(a); }
template <class A, class B, class T = standIn::Number<A, B>>
T max(A a, B b) { return T(b) > T(a) || a != a ? T(b) : T(a); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

template <class T>
T __ldg(const T* from) { return *from; }
template <class T>
T __ldcs(const T* from) { return *from; }
template <class T>
T __ldcg(const T* from) { return *from; }
template <class T>
void __stcs(T* to, standIn::Same<T> value) { *to = value; }
template <class T>
void __stcg(T* to, standIn::Same<T> value) { *to = value; }

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

template <class T>
T atomicAdd(T* word, standIn::Integer<T> value) { return __atomic_fetch_add(word, value, __ATOMIC_RELAXED); }
template <class T>
T atomicOr(T* word, standIn::Integer<T> value) { return __atomic_fetch_or(word, value, __ATOMIC_RELAXED); }
template <class T>
T atomicAnd(T* word, standIn::Integer<T> value) { return __atomic_fetch_and(word, value, __ATOMIC_RELAXED); }
template <class T>
T atomicExch(T* word, standIn::Integer<T> value) { return __atomic_exchange_n(word, value, __ATOMIC_RELAXED); }

template <class T>
T atomicMax(T* word, standIn::Integer<T> value) {
  return standIn::update(word, [=](T old) { return max(old, value); });
}

template <class T>
T atomicMin(T* word, standIn::Integer<T> value) {
  return standIn::update(word, [=](T old) { return min(old, value); });
}

template <class T>
T atomicCAS(T* word, standIn::Integer<T> expected, standIn::Integer<T> value) {
  return standIn::update(word, [=](T old) { return old == expected ? value : old; });
}
