// The functions of the elementwise table that are made of simpler ones, for any back end's number
// type `N`. Each compiler needs them marked in its own way, and Highway once per instruction set.
// So this file has no guard: a back end defines WEFT_COMPOUND as its marks, and includes it inside
// the namespace of its arithmetic.

/// Measured from the nearer end, so that it is exact at both.
template <class N>
WEFT_COMPOUND N lerp(N start, N end, N weight) {
  const auto early = abs(weight) < 0.5;
  return fma(where(early, weight, weight - 1), end - start, where(early, start, end));
}

// Quotients that are rounded down, and what they leave.

/// Whether a division by `b` that left this remainder was rounded up, on its way towards zero.
template <class N>
WEFT_COMPOUND auto was_rounded_up(N left, N b) {
  return (left != 0) & ((left < 0) ^ (b < 0));
}

/// With the sign of `b`, unless it is zero.
template <class N>
WEFT_COMPOUND N remainder(N a, N b) {
  const N left = fmod(a, b);
  return where(was_rounded_up(left, b), left + b, left);
}

template <class N>
WEFT_COMPOUND N div_floor(N a, N b) {
  if constexpr (N::is_real) {
    // `floor(a / b)` would be one too high where the quotient rounds up to a whole number.
    const N left = fmod(a, b);
    const N nearly_whole = (a - left) / b - where(was_rounded_up(left, b), 1, 0);
    const N below = floor(nearly_whole);
    const N whole = where(nearly_whole - below > 0.5, below + 1, below);
    return where(b == 0, a / b, copysign(whole, a / b));
  } else {
    const N quotient = div_trunc(a, b);
    return quotient - where(was_rounded_up(a - quotient * b, b), 1, 0);
  }
}

// The activations, and their slopes.

template <class N>
WEFT_COMPOUND N log1pexp(N x) {
  return where(x > 0, x, 0) + log1p(exp(-abs(x)));
}

/// A back end may overload it.
template <class N>
WEFT_COMPOUND N one_plus_exp(N x) {
  return 1 + exp(x);
}

/// `x * sigmoid(gate)`
template <class N>
WEFT_COMPOUND N gated(N x, N gate) {
  return x / one_plus_exp(-gate);
}

/// The slope of `gated` in `x`, given the gate's own.
template <class N>
WEFT_COMPOUND N gated_slope(N x, N gate, std::type_identity_t<N> slope) {
  const N s = sigmoid(gate);
  return s * fma(x * (1 - s), slope, 1);
}

template <class N>
WEFT_COMPOUND N gelu_gate(N x) {
  return x * fma(x * x, gelu_cubic, gelu_linear);
}

template <class N>
WEFT_COMPOUND N gelu_tanh_slope(N x) {
  return gated_slope(x, gelu_gate(x), fma(x * x, 3 * gelu_cubic, gelu_linear));
}

/// tanh(log1pexp(x)), from one exponential.
template <class N>
WEFT_COMPOUND N mish_gate(N x) {
  const N e = exp(minimum(N(21), x));
  const N n = e * (e + 2);
  return n / (n + 2);
}

template <class N>
WEFT_COMPOUND N mish_slope(N x) {
  const N t = mish_gate(x);
  return fma(x * sigmoid(x), fma(-t, t, 1), t);
}

#undef WEFT_COMPOUND
