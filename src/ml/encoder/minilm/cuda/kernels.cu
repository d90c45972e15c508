// Fused f16 kernels for BERT; all arithmetic is in f32. NVRTC compiles this at start-up. It
// includes no header, so that the toolkit's libraries are enough.

typedef unsigned short half;
// Two halves, the first in the low bits.
typedef unsigned int pair;

const int WARP = 32;
const unsigned ALL_LANES = 0xffffffff;

// tests/cuda/emulator.h stands in for these three on a CPU.
#ifdef __CUDACC__
__device__ float2 unpack(pair bits) {
    float2 values;
    asm("{.reg .f16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}"
        : "=f"(values.x), "=f"(values.y) : "r"(bits));
    return values;
}

__device__ pair pack(float first, float second) {
    pair bits;
    asm("{.reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
        : "=r"(bits) : "f"(first), "f"(second));
    return bits;
}

// sums += (16 x 8) times (8 x 8), on the tensor cores. Lane 4g + t holds columns 2t and 2t + 1 of
// rows g and g + 8 of both the left matrix and the sums, and rows 2t and 2t + 1 of the right
// matrix's column g.
__device__ void multiply_add(float* sums, pair upper, pair lower, pair right) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper), "r"(lower), "r"(right));
}
#endif

__device__ float sum_over(int lanes, float value) {
    for (int step = 1; step < lanes; step *= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
}

__device__ float gelu(float x) { return 0.5f * x * (1.0f + erff(x * 0.70710678f)); }

// A block for each row, and a thread for each eight columns.
extern "C" __global__ void add_bias(uint4* rows, const uint4* bias, unsigned then_gelu) {
    uint4* place = rows + (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    uint4 eight = *place, offsets = bias[threadIdx.x];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float2 value = unpack(((pair*)&eight)[i]), offset = unpack(((pair*)&offsets)[i]);
        float x = value.x + offset.x, y = value.y + offset.y;
        ((pair*)&eight)[i] = then_gelu ? pack(gelu(x), gelu(y)) : pack(x, y);
    }
    *place = eight;
}

const int PAIRS_IN_A_LANE = WIDTH / 2 / WARP;

// A warp for each row, which stays in its registers.
extern "C" __global__ void add_and_norm(pair* rows, const pair* bias, const pair* residual,
                                        const pair* scale, const pair* shift, unsigned height,
                                        unsigned epsilon_bits) {
    size_t row = (blockIdx.x * blockDim.x + threadIdx.x) / WARP;
    int lane = threadIdx.x % WARP;
    if (row >= height) return;
    rows += row * WIDTH / 2;
    residual += row * WIDTH / 2;
    float2 values[PAIRS_IN_A_LANE];
    float total = 0.0f, squares = 0.0f;
#pragma unroll
    for (int i = 0; i < PAIRS_IN_A_LANE; i++) {
        int at = i * WARP + lane;
        float2 a = unpack(rows[at]), b = unpack(bias[at]), c = unpack(residual[at]);
        values[i] = make_float2(a.x + b.x + c.x, a.y + b.y + c.y);
        total += values[i].x + values[i].y;
    }
    float mean = sum_over(WARP, total) / WIDTH;
#pragma unroll
    for (int i = 0; i < PAIRS_IN_A_LANE; i++) {
        values[i] = make_float2(values[i].x - mean, values[i].y - mean);
        squares += values[i].x * values[i].x + values[i].y * values[i].y;
    }
    float inverse = rsqrtf(sum_over(WARP, squares) / WIDTH + __uint_as_float(epsilon_bits));
#pragma unroll
    for (int i = 0; i < PAIRS_IN_A_LANE; i++) {
        int at = i * WARP + lane;
        float2 a = unpack(scale[at]), b = unpack(shift[at]);
        rows[at] = pack(values[i].x * inverse * a.x + b.x, values[i].y * inverse * a.y + b.y);
    }
}

const int TILES = HEAD_WIDTH / 8;
const int KEYS_AT_ONCE = 32;
// Staggers the rows of shared memory over its banks.
const int STAGGER = 8;

// A block for each sequence and head. A warp takes 16 queries at a time through the keys, with a
// running softmax, so scores never reach memory.
extern "C" __global__ void attend(pair* output, const half* rows, const unsigned* bounds) {
    __shared__ __align__(16) half keys[LONGEST][HEAD_WIDTH + STAGGER];
    __shared__ __align__(16) half values[HEAD_WIDTH][LONGEST + STAGGER];
    size_t start = bounds[blockIdx.x];
    int length = bounds[blockIdx.x + 1] - start;
    int padded = (length + KEYS_AT_ONCE - 1) / KEYS_AT_ONCE * KEYS_AT_ONCE;
    rows += start * 3 * WIDTH + blockIdx.y * HEAD_WIDTH;
    output += (start * WIDTH + blockIdx.y * HEAD_WIDTH) / 2;

    for (int i = threadIdx.x; i < padded * TILES; i += blockDim.x) {
        int token = i / TILES, column = i % TILES * 8;
        uint4 key = make_uint4(0, 0, 0, 0), value = key;
        if (token < length) {
            key = *(const uint4*)&rows[(token * 3 + 1) * WIDTH + column];
            value = *(const uint4*)&rows[(token * 3 + 2) * WIDTH + column];
        }
        *(uint4*)&keys[token][column] = key;
        pair pairs[4] = {value.x, value.y, value.z, value.w};
#pragma unroll
        for (int j = 0; j < 8; j++) values[column + j][token] = pairs[j / 2] >> (j % 2 * 16);
    }
    __syncthreads();

    int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
    float to_exponent = 1.44269504f * rsqrtf((float)HEAD_WIDTH);
    for (int first = threadIdx.x / WARP * 16; first < length; first += blockDim.x / WARP * 16) {
        pair queries[TILES][2];
        float context[TILES][4] = {}, peak[2] = {-1e30f, -1e30f}, total[2] = {};
#pragma unroll
        for (int i = 0; i < TILES * 2; i++) {
            int token = min(first + g + i % 2 * 8, length - 1);
            queries[i / 2][i % 2] = *(const pair*)&rows[token * 3 * WIDTH + i / 2 * 8 + 2 * t];
        }
        for (int block = 0; block < length; block += KEYS_AT_ONCE) {
            float scores[KEYS_AT_ONCE / 8][4] = {}, raised[2] = {peak[0], peak[1]};
#pragma unroll
            for (int j = 0; j < KEYS_AT_ONCE / 8; j++) {
#pragma unroll
                for (int k = 0; k < TILES; k++)
                    multiply_add(scores[j], queries[k][0], queries[k][1],
                                 *(pair*)&keys[block + j * 8 + g][k * 8 + 2 * t]);
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    bool is_token = block + j * 8 + 2 * t + i % 2 < length;
                    scores[j][i] = is_token ? scores[j][i] * to_exponent : -1e30f;
                    raised[i / 2] = fmaxf(raised[i / 2], scores[j][i]);
                }
            }
#pragma unroll
            for (int side = 0; side < 2; side++) {
                for (int step = 1; step < 4; step *= 2)
                    raised[side] = fmaxf(raised[side], __shfl_xor_sync(ALL_LANES, raised[side], step));
                float shrink = exp2f(peak[side] - raised[side]);
                peak[side] = raised[side];
                total[side] *= shrink;
#pragma unroll
                for (int i = 0; i < TILES * 2; i++) context[i / 2][side * 2 + i % 2] *= shrink;
            }
#pragma unroll
            for (int j = 0; j < KEYS_AT_ONCE / 8; j++) {
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    scores[j][i] = exp2f(scores[j][i] - peak[i / 2]);
                    total[i / 2] += scores[j][i];
                }
                pair upper = pack(scores[j][0], scores[j][1]), lower = pack(scores[j][2], scores[j][3]);
#pragma unroll
                for (int k = 0; k < TILES; k++)
                    multiply_add(context[k], upper, lower, *(pair*)&values[k * 8 + g][block + j * 8 + 2 * t]);
            }
        }
#pragma unroll
        for (int side = 0; side < 2; side++) {
            float share = 1.0f / sum_over(4, total[side]);
            int token = first + g + side * 8;
#pragma unroll
            for (int k = 0; k < TILES; k++)
                if (token < length)
                    output[token * WIDTH / 2 + k * 4 + t] =
                        pack(context[k][side * 2] * share, context[k][side * 2 + 1] * share);
        }
    }
}

// A block for each sequence, and a thread for each two columns.
extern "C" __global__ void pool(float2* sums, const pair* rows, const unsigned* bounds) {
    float2 sum = make_float2(0.0f, 0.0f);
    for (size_t token = bounds[blockIdx.x]; token < bounds[blockIdx.x + 1]; token++) {
        float2 value = unpack(rows[token * WIDTH / 2 + threadIdx.x]);
        sum = make_float2(sum.x + value.x, sum.y + value.y);
    }
    sums[blockIdx.x * WIDTH / 2 + threadIdx.x] = sum;
}
