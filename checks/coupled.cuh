// A functor whose every result word waits for all the others, so that steps cannot overlap.
#pragma once

#include "chain.cuh"

__constant__ unsigned zero;  // The compiler cannot know that it is.

template <class Functor> struct Coupled {
  using value_type = typename Functor::value_type;
  __device__ value_type operator()(value_type value) const {
    auto words = timing::bits_as<timing::Words<value_type>>(Functor{}(value));
    if constexpr (words.count > 1) {
      unsigned all = 0;
      for (unsigned word : words.at) all ^= word;
      for (unsigned& word : words.at) word ^= all & zero;
    }
    return timing::bits_as<value_type>(words);
  }
};
