// Each kernel, launched as cuda/mod.rs launches it, against its formula.

#include <cstdio>
#include <random>

#include "emulator.h"
// After the emulator, which it needs.
#include "../../src/ml/encoder/minilm/cuda/kernels.cu"

const unsigned BLOCK = 256;
const std::vector<unsigned> BOUNDS = {0, 1, 17, 50, 179, 179 + LONGEST};
const unsigned TOKENS = BOUNDS.back(), SEQUENCES = BOUNDS.size() - 1;

struct Rows {
    unsigned width;
    std::vector<_Float16> values;

    Rows(unsigned height, unsigned width) : width(width), values(height * width) {
        static std::mt19937 random(0);
        for (auto& value : values) value = std::normal_distribution<float>(0, 1.5)(random);
    }
    double operator()(unsigned row, unsigned column) const { return values[row * width + column]; }
    template <class T> operator T*() { return reinterpret_cast<T*>(values.data()); }
};

// The tolerance is a few roundings to f16.
void expect(const char* kernel, double found, double expected) {
    if (std::abs(found - expected) <= 3e-3 * (1 + std::abs(expected))) return;
    std::printf("%s gave %f for %f\n", kernel, found, expected);
    std::exit(1);
}

void check_add_bias(bool then_gelu) {
    Rows rows(3, 4 * WIDTH), bias(1, 4 * WIDTH), before = rows;
    launch({3, 1}, rows.width / 8, [&] { add_bias(rows, bias, then_gelu); });
    for (unsigned row = 0; row < 3; row++)
        for (unsigned at = 0; at < rows.width; at++) {
            double x = before(row, at) + bias(0, at);
            expect("add_bias", rows(row, at), then_gelu ? x * std::erfc(-x / std::sqrt(2)) / 2 : x);
        }
}

void check_add_and_norm() {
    const unsigned height = 11;
    Rows rows(height, WIDTH), residual(height, WIDTH), bias(1, WIDTH), scale(1, WIDTH), shift(1, WIDTH), before = rows;
    launch({2, 1}, BLOCK, [&] { add_and_norm(rows, bias, residual, scale, shift, height, std::bit_cast<unsigned>(0.5f)); });
    for (unsigned row = 0; row < height; row++) {
        auto x = [&](unsigned at) { return before(row, at) + bias(0, at) + residual(row, at); };
        double mean = 0, variance = 0;
        for (unsigned at = 0; at < WIDTH; at++) mean += x(at) / WIDTH;
        for (unsigned at = 0; at < WIDTH; at++) variance += std::pow(x(at) - mean, 2) / WIDTH;
        for (unsigned at = 0; at < WIDTH; at++)
            expect("add_and_norm", rows(row, at), (x(at) - mean) / std::sqrt(variance + 0.5) * scale(0, at) + shift(0, at));
    }
}

void check_attend() {
    Rows rows(TOKENS, 3 * WIDTH), output(TOKENS, WIDTH);
    launch({SEQUENCES, WIDTH / HEAD_WIDTH}, BLOCK, [&] { attend(output, rows, BOUNDS.data()); });
    for (unsigned query = 0; query < TOKENS; query++)
        for (unsigned head = 0; head < WIDTH; head += HEAD_WIDTH) {
            auto end = std::ranges::upper_bound(BOUNDS, query);
            double total = 0, context[HEAD_WIDTH] = {};
            for (unsigned key = end[-1]; key < *end; key++) {
                double score = 0;
                for (int at = 0; at < HEAD_WIDTH; at++) score += rows(query, head + at) * rows(key, WIDTH + head + at);
                double weight = std::exp(score / std::sqrt(HEAD_WIDTH));
                total += weight;
                for (int at = 0; at < HEAD_WIDTH; at++) context[at] += weight * rows(key, 2 * WIDTH + head + at);
            }
            for (int at = 0; at < HEAD_WIDTH; at++) expect("attend", output(query, head + at), context[at] / total);
        }
}

void check_pool() {
    Rows rows(TOKENS, WIDTH);
    std::vector<float> sums(SEQUENCES * WIDTH);
    launch({SEQUENCES, 1}, WIDTH / 2, [&] { pool(reinterpret_cast<float2*>(sums.data()), rows, BOUNDS.data()); });
    for (unsigned at = 0; at < sums.size(); at++) {
        double sum = 0;
        for (unsigned token = BOUNDS[at / WIDTH]; token < BOUNDS[at / WIDTH + 1]; token++) sum += rows(token, at % WIDTH);
        expect("pool", sums[at], sum);
    }
}

int main() {
    check_add_bias(false);
    check_add_bias(true);
    check_add_and_norm();
    check_attend();
    check_pool();
    std::puts("the emulated kernels agree with their formulas");
}
