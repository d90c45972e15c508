// The most arithmetic that an x86 machine's cores do together, without VNNI and with no memory involved:
// cc -O2 -fopenmp -march=native tests/bench/peak.c -o target/peak && target/peak

#include <immintrin.h>
#include <omp.h>
#include <stdio.h>

// Enough independent sums to hide an instruction's latency.
enum { SUMS = 12, ROUNDS = 200000000 };

// The empty assembly keeps the compiler from sharing or dropping a step.
#define PEAK(name, vector, operations, value, step)                               \
    {                                                                             \
        double start = omp_get_wtime();                                           \
        _Pragma("omp parallel") {                                                 \
            vector sums[SUMS] = {0}, x = value;                                   \
            for (long round = 0; round < ROUNDS; round++)                         \
                _Pragma("GCC unroll 12") for (int i = 0; i < SUMS; i++) {         \
                    asm volatile("" : "+v"(x), "+v"(sums[i]));                    \
                    sums[i] = step;                                               \
                }                                                                 \
        }                                                                         \
        double done = 1e-9 * omp_get_max_threads() * ROUNDS * SUMS * operations;  \
        printf("%s: %.0f billion a second\n", name, done / (omp_get_wtime() - start)); \
    }

int main(void) {
#ifdef __AVX512BW__
    PEAK("f32", __m512, 32, _mm512_set1_ps(0.7391f), _mm512_fmadd_ps(x, x, sums[i]));
    PEAK("bytes", __m512i, 128, _mm512_set1_epi32(0x2b17e935), _mm512_add_epi16(sums[i], _mm512_maddubs_epi16(x, x)));
#else
    PEAK("f32", __m256, 16, _mm256_set1_ps(0.7391f), _mm256_fmadd_ps(x, x, sums[i]));
    PEAK("bytes", __m256i, 64, _mm256_set1_epi32(0x2b17e935), _mm256_add_epi16(sums[i], _mm256_maddubs_epi16(x, x)));
#endif
}
