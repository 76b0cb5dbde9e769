#pragma once

// Made by scripts/fit_polynomials.py, and then formatted.

#include <array>

namespace weft::cpu {

/// half_pi   Sums to pi / 2. The first three have exact multiples up to `most_quarter_turns`.
/// sin       sin(x) = x + x^3 P(x^2), for x up to a little past pi / 4.
/// cos       cos(x) = 1 + x^2 P(x^2), for the same.
/// atan      atan(x) = x + x^3 P(x^2), for x up to 1.
/// asin      asin(x) = x + x^3 P(x^2), for x up to 1/2.
/// erf       erf(x) = x + x P(x^2), for x up to 1.
/// log_erfc  erf(x) = 1 - exp(P(x - 1)), for x from 1 to `erf_limit`, where it rounds to 1.
/// log_tail  The normal distribution has 2^P(x) above x, for x up to 1.5 `erf_limit`.
/// exp2      2^x = 1 + x P(x), for x from -1/2 to 1/2, to about one rounding.
template <class T>
struct Fitted;

template <>
struct Fitted<float> {
  static constexpr int most_quarter_turns = 1 << 12;
  static constexpr int erf_limit = 4;
  static constexpr std::array half_pi = {0x1.922p+0F, -0x1.2aep-18F, -0x1.deap-31F,
                                         0x1.184698p-44F};
  static constexpr std::array sin = {-0x1.555544p-3F, 0x1.1106dap-7F, -0x1.992288p-13F};
  static constexpr std::array cos = {-0x1p-1F, 0x1.55553cp-5F, -0x1.6c07c6p-10F, 0x1.99095ep-16F};
  static constexpr std::array atan = {-0x1.55553cp-2F, 0x1.9991aep-3F,  -0x1.241e96p-3F,
                                      0x1.c07a8p-4F,   -0x1.57db3cp-4F, 0x1.d99f9ap-5F,
                                      -0x1.fc8baap-6F, 0x1.634176p-7F,  -0x1.d1f9f4p-10F};
  static constexpr std::array asin = {0x1.5555cap-3F, 0x1.3301e6p-4F, 0x1.747bccp-5F,
                                      0x1.8c4e8cp-6F, 0x1.59456ep-5F};
  static constexpr std::array erf = {0x1.06eba8p-3F,  -0x1.81273ep-2F, 0x1.ce2d18p-4F,
                                     -0x1.b7fb38p-6F, 0x1.541636p-8F,  -0x1.a46b4p-11F,
                                     0x1.4a9dacp-14F};
  static constexpr std::array log_erfc = {-0x1.d97fcp+0F,  -0x1.51c9a6p+1F, -0x1.afae46p-1F,
                                          -0x1.53aaf8p-5F, 0x1.41c244p-7F,  -0x1.cf4778p-10F,
                                          0x1.617296p-13F};
  static constexpr std::array log_tail = {-0x1.fffffep-1F, -0x1.26aefp+0F,  -0x1.d636f6p-2F,
                                          -0x1.ae725cp-5F, 0x1.d42a98p-8F,  -0x1.b1ae14p-13F,
                                          -0x1.41fe4p-13F, 0x1.09c9b2p-15F, -0x1.1ca49ap-19F};
  static constexpr std::array exp2 = {0x1.62e426p-1F, 0x1.ebf9b6p-3F, 0x1.c6baaap-5F,
                                      0x1.3cec16p-7F, 0x1.5a8502p-10F};
};

template <>
struct Fitted<double> {
  static constexpr int most_quarter_turns = 1 << 20;
  static constexpr int erf_limit = 6;
  static constexpr std::array half_pi = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                         0x1.b839a252049c1p-104};
  static constexpr std::array sin = {-0x1.5555555555547p-3,  0x1.111111110f542p-7,
                                     -0x1.a01a019baa968p-13, 0x1.71de351dc3b24p-19,
                                     -0x1.ae5e1f1ec73bp-26,  0x1.5d7e2be58373cp-33};
  static constexpr std::array cos = {-0x1p-1,
                                     0x1.5555555555538p-5,
                                     -0x1.6c16c16c1396fp-10,
                                     0x1.a01a019afb4d4p-16,
                                     -0x1.27e4f7082c8b4p-22,
                                     0x1.1ee954d0c76d1p-29,
                                     -0x1.8f68b92e1a057p-37};
  static constexpr std::array atan = {
      -0x1.5555555555522p-2, 0x1.9999999995131p-3,  -0x1.2492492370dffp-3,  0x1.c71c717cc13aep-4,
      -0x1.745d117bcec31p-4, 0x1.3b136468e4ea5p-4,  -0x1.110e3ffc8a299p-4,  0x1.e1bae147cf078p-5,
      -0x1.ae5b1ec3322d9p-5, 0x1.82cfd304abca1p-5,  -0x1.5987bc53b6c8bp-5,  0x1.2bf5dc98a6b49p-5,
      -0x1.e949cf947175cp-6, 0x1.676752f2684f2p-6,  -0x1.c602a8508e061p-7,  0x1.d58cdcf153896p-8,
      -0x1.78025b601fa27p-9, 0x1.b0e04bb11763dp-11, -0x1.3c8b2ccc69046p-13, 0x1.b7ae87b85282ap-17};
  static constexpr std::array asin = {
      0x1.555555555538fp-3, 0x1.333333336e1ddp-4, 0x1.6db6db42e1194p-5,  0x1.f1c72c10a73fep-6,
      0x1.6e89f870170adp-6, 0x1.1c6b9ead1810cp-6, 0x1.c7031b09e398fp-7,  0x1.8e9f2b879b9a5p-7,
      0x1.ad0852c6d2bep-8,  0x1.3f1dbd8e8c2aep-6, -0x1.08821e37a5921p-6, 0x1.04fa5886c0ee7p-5};
  static constexpr std::array erf = {
      0x1.06eba8214db68p-3,  -0x1.812746b0379c1p-2,  0x1.ce2f21a040fbfp-4,  -0x1.b82ce31204d17p-6,
      0x1.565bccfa6f4bep-8,  -0x1.c02db06ca928fp-11, 0x1.f9a2bee1b1f05p-14, -0x1.f4ca8c11f4161p-17,
      0x1.b982295083cfcp-20, -0x1.5c14fc0842667p-23, 0x1.d777c51831224p-27, -0x1.acbabf57ef501p-31};
  static constexpr std::array log_erfc = {
      -0x1.d97fbf27aa2a1p+0,  -0x1.51c9b0006c213p+1,  -0x1.afabc11a2b589p-1,
      -0x1.5477f0993fe25p-5,  0x1.48c9d36be167ep-7,   -0x1.033f581c92fa3p-9,
      0x1.f1afcb0e07712p-13,  0x1.b938d2564b918p-16,  -0x1.c867e454b335fp-16,
      0x1.44bf6ec27ca6cp-17,  -0x1.1f13a8af353acp-19, 0x1.c2e432546566ap-23,
      0x1.da6818643affap-25,  -0x1.158ac68eb5affp-25, 0x1.1aa0f8feaad6ap-27,
      -0x1.5c23e9d5831a3p-30, 0x1.f4370797ba195p-34,  -0x1.439a5709205c2p-38};
  static constexpr std::array log_tail = {
      -0x1.0000000000001p+0,  -0x1.26aec21bce6b5p+0,  -0x1.d63ed7499ceaep-2,
      -0x1.ad6f35dab365p-5,   0x1.c4242bcc0b6a7p-8,   0x1.bf8ffe4bbe6efp-15,
      -0x1.40c10e1475fabp-12, 0x1.3bb31307aed7fp-14,  -0x1.3dd004bdcb812p-19,
      -0x1.1078c5fdd0f7ep-18, 0x1.579652e4b72fep-20,  -0x1.cdc6e5617c543p-25,
      -0x1.bd8c2fdc8d8e1p-24, 0x1.b5ca2e62c1723p-25,  -0x1.f9620fae7284dp-27,
      0x1.a592113ca3b19p-29,  -0x1.0b59e9086e5c6p-31, 0x1.03fec50f94e53p-34,
      -0x1.7ea79ced607bcp-38, 0x1.9c9fc6404abc6p-42,  -0x1.33325da3d47bep-46,
      0x1.199f2e40438e8p-51,  -0x1.ddd125a6f9ebp-58};
  static constexpr std::array exp2 = {
      0x1.62e42fefa39efp-1,  0x1.ebfbdff82c5a5p-3,  0x1.c6b08d7049f9ap-5,  0x1.3b2ab6fba003cp-7,
      0x1.5d87fe78d8b25p-10, 0x1.4309130efd703p-13, 0x1.ffcbfb7be98cep-17, 0x1.62bfc74e00e6p-20,
      0x1.b526d06f03cc6p-24, 0x1.e61bc8c752284p-28, 0x1.e729e73834a78p-32};
};

}  // namespace weft::cpu
