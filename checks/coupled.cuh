// Make every word of a result wait for all the others, so that steps cannot overlap.
#pragma once

#include "measuring/chain/chain.cuh"

__constant__ unsigned zero;  // The compiler cannot know that it is.

template <class T> __device__ __forceinline__ T coupled(T result) {
  auto words = timing::bits_as<timing::Words<T>>(result);
  unsigned all = 0;
  for (unsigned word : words.at) all ^= word;
  for (unsigned& word : words.at) word ^= all & zero;
  return timing::bits_as<T>(words);
}
