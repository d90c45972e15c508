// Enough of CUDA to run kernels.cu on a CPU: a thread for each thread, and one block at a time.

#include <algorithm>
#include <array>
#include <barrier>
#include <bit>
#include <cmath>
#include <deque>
#include <thread>
#include <vector>

#define __device__
#define __global__
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

struct alignas(8) float2 { float x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct Place { unsigned x, y; };
thread_local Place threadIdx, blockIdx, blockDim;

using std::min;
float2 make_float2(float x, float y) { return {x, y}; }
uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
float rsqrtf(float x) { return 1 / std::sqrt(x); }
float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }

using Registers = std::array<unsigned, 3>;
struct Warp {
    std::barrier<> barrier{32};
    // Used in turn, so that a lane may write again while another still reads.
    std::array<Registers, 32> offered[2];
};
thread_local Warp* this_warp;
thread_local std::barrier<>* this_block;

void __syncthreads() { this_block->arrive_and_wait(); }

const std::array<Registers, 32>& exchange_in_warp(Registers own) {
    thread_local int turn = 0;
    auto& all = this_warp->offered[turn ^= 1];
    all[threadIdx.x % 32] = own;
    this_warp->barrier.arrive_and_wait();
    return all;
}

float __shfl_xor_sync(unsigned, float value, int step) {
    return __uint_as_float(exchange_in_warp({std::bit_cast<unsigned>(value)})[(threadIdx.x % 32) ^ step][0]);
}

using Halves = std::array<_Float16, 2>;
float2 unpack(unsigned bits) {
    auto halves = std::bit_cast<Halves>(bits);
    return {halves[0], halves[1]};
}
unsigned pack(float first, float second) { return std::bit_cast<unsigned>(Halves{_Float16(first), _Float16(second)}); }

// mma.m16n8k8, with the layout of the PTX manual's "Matrix Fragments for mma.m16n8k8".
void multiply_add(float* sums, unsigned upper, unsigned lower, unsigned right) {
    auto& lanes = exchange_in_warp({upper, lower, right});
    int lane = threadIdx.x % 32;
    for (int i = 0; i < 4; i++) {
        int row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
        for (int k = 0; k < 8; k += 2) {
            float2 a = unpack(lanes[row % 8 * 4 + k / 2][row / 8]), b = unpack(lanes[column * 4 + k / 2][2]);
            sums[i] += a.x * b.x + a.y * b.y;
        }
    }
}

void launch(Place blocks, unsigned threads, auto kernel) {
    std::barrier<> block(threads);
    std::deque<Warp> warps((threads + 31) / 32);
    std::vector<std::jthread> running;
    for (unsigned thread = 0; thread < threads; thread++)
        running.emplace_back([&, thread] {
            threadIdx = {thread}, blockDim = {threads}, this_warp = &warps[thread / 32], this_block = &block;
            for (unsigned at = 0; at < blocks.x * blocks.y; at++) {
                blockIdx = {at % blocks.x, at / blocks.x};
                kernel();
                __syncthreads();
            }
        });
}
