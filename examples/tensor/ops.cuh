#pragma once
#include <cstdint>

template <class T> __device__ T relu(T x) { return x > T(0) ? x : T(0); }
