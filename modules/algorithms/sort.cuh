// A stable radix sort, a byte a pass, after Adinets and Merrill's Onesweep.
//
// One kernel counts every pass's digits. A pass then reads and writes each key once: a block counts its
// tile's digits and publishes that, ranks the keys into shared memory, adds up the counts of the tiles before
// it, and writes each digit's run to its place. One block alone sorts a single tile, in one launch.
//
// Keys are sorted as unsigned integers. The first pass maps them to those and the last maps them back, so one
// module serves all types of a size, in either order. CUB's block primitives would take seconds to compile,
// and CUDA 12.0's NVRTC cannot.
#pragma once
#include "algorithms/warp.cuh"

namespace kjit_algorithms {

enum { DIGITS = 256 };

// The words in which a tile publishes a digit's count: 30 bits of it, and 2 of state. A pass leaves each in
// the state TOTAL, which is the next one's STALE, so they are cleared only once.
enum State { STALE, OWN, TOTAL };
enum : u32 { COUNT_BITS = 30, COUNT_MASK = (1u << COUNT_BITS) - 1 };

template <> struct Unsigned<16> { typedef unsigned __int128 type; };

// A value of any type. Its units are as wide as may be, since each takes a register.
template <int SIZE, int ALIGNMENT> struct alignas(ALIGNMENT) Bytes {
    typedef typename Unsigned < ALIGNMENT<8 ? ALIGNMENT : 8>::type Unit;
    Unit at[SIZE / sizeof(Unit)];
};

// The mapping to unsigned keys, which loses nothing.
template <class Key> struct Order {
    Key if_negative, offset, flip;

    __device__ Key unsign(Key x) const {
        return x ^ (if_negative & -(x >> (8 * sizeof(Key) - 1)));
    }
    __device__ Key encode(Key x) const {
        return Key(unsign(x) + offset) ^ flip;
    }
    __device__ Key decode(Key x) const {
        return unsign((x ^ flip) - offset);
    }
};

template <class Key> __device__ u32 digit_of(Key key, u32 pass) {
    if constexpr (sizeof(Key) > 8) return (u32)(key >> 8 * pass) & 255;
    u32 low = (u32)key, high = (u32)((u64)key >> 32);
    return sizeof(Key) > 4 ? __byte_perm(low, high, pass) & 255 : __byte_perm(low, 0, 0x4440 | pass);
}

// The lanes that have this one's digit. Eight votes are faster than __match_any_sync.
__device__ inline u32 peers_of(u32 digit) {
    u32 alike[8];
#pragma unroll
    for (int bit = 0; bit < 8; bit++)
        asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, -1;"
                     "  @!set not.b32 %0, %0; }"
                     : "=r"(alike[bit])
                     : "r"(digit & 1 << bit));
    u32 peers = alike[0] & alike[1];
#pragma unroll
    for (int bit = 2; bit < 8; bit += 2)
        asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(alike[bit]), "r"(alike[bit + 1]));
    return peers;
}

// The sum of the x of the threads before this one, among the first 256. All the block's threads call it.
template <class T> __device__ T sum_before(T x, T *warp_totals) {
    u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    T with = x;
    if (threadIdx.x < DIGITS) {
#pragma unroll
        for (int step = 1; step < 32; step *= 2) {
            T before = __shfl_up_sync(ALL_LANES, with, step);
            if (lane >= step) with += before;
        }
        if (lane == 31) warp_totals[warp] = with;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DIGITS / 32 - 1; k++)
        if (k < warp) with += warp_totals[k];
    return with - x;
}

// `starts` is zeroed, and ends up with where each digit begins in each pass. One more word after it counts
// the blocks that are done. Dynamic shared memory holds `copies` of each counter side by side: with 32, no
// two lanes share a bank. This also clears `states` for the first pass.
template <class Key>
__device__ void count_digits(const Key *keys, u64 count, Order<Key> order, u32 copies, u64 *starts,
                             uint4 *states, u64 state_quads) {
    constexpr int PASSES = sizeof(Key), ITEMS = sizeof(Key) <= 4 ? 16 : 8;
    extern __shared__ uint4 kjit_sort_shared[];
    u32 *counters = (u32 *)kjit_sort_shared;
    for (u32 k = threadIdx.x; k < PASSES * DIGITS * copies; k += blockDim.x) counters[k] = 0;
    u64 threads = (u64)gridDim.x * blockDim.x, thread = (u64)blockIdx.x * blockDim.x + threadIdx.x;
    for (u64 k = thread; k < state_quads; k += threads) states[k] = uint4();
    __syncthreads();

    u32 *own = counters + (threadIdx.x & (copies - 1));
    auto tally = [&](Key key) {
        key = order.encode(key);
#pragma unroll
        for (int pass = 0; pass < PASSES; pass++)
            atomicAdd(own + (pass * DIGITS + digit_of(key, pass)) * copies, 1);
    };
    u64 whole = count - count % (32 * ITEMS);
    for (u64 i = thread / 32 * (32 * ITEMS) + thread % 32; i < whole; i += threads * ITEMS) {
        Key row[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) row[k] = keys[i + k * 32];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) tally(row[k]);
    }
    for (u64 i = whole + thread; i < count; i += threads) tally(keys[i]);
    __syncthreads();

    for (u32 k = threadIdx.x; k < PASSES * DIGITS; k += blockDim.x) {
        u32 total = 0;
        for (u32 copy = 0; copy < copies; copy++) total += counters[k * copies + ((k + copy) & (copies - 1))];
        if (total) atomicAdd(starts + k, (u64)total);
    }
    __threadfence();
    __syncthreads();
    bool is_last = threadIdx.x == 0 && atomicAdd(starts + PASSES * DIGITS, 1ull) == gridDim.x - 1;
    __threadfence();
    if (!__syncthreads_or(is_last)) return;

    // A warp takes a pass, and a lane eight digits.
    for (u32 pass = threadIdx.x / 32; pass < PASSES; pass += blockDim.x / 32) {
        u64 *start = starts + pass * DIGITS + threadIdx.x % 32 * 8, counts[8], sum = 0;
#pragma unroll
        for (int k = 0; k < 8; k++) sum += counts[k] = __ldcg(start + k);
        sum = warp_scan(Sum<u64>(), sum) - sum;
#pragma unroll
        for (int k = 0; k < 8; k++) start[k] = sum, sum += counts[k];
    }
}

// A value of up to 16 bytes goes through shared memory with its key. For a larger one, its place does.
template <class Key, int VALUE_SIZE, int VALUE_ALIGNMENT, int THREADS, int ITEMS> struct Sort {
    enum { WARPS = THREADS / 32, TILE = THREADS * ITEMS, PASSES = sizeof(Key), LOOK = 4 };
    enum { CARRIES = VALUE_SIZE > 0 && VALUE_SIZE <= 16, POINTS = VALUE_SIZE > 16 };
    typedef Bytes<VALUE_SIZE ? VALUE_SIZE : 1, VALUE_ALIGNMENT> Value;
    typedef Bytes<CARRIES ? VALUE_SIZE : 2, CARRIES ? VALUE_ALIGNMENT : 2> Carried;

    struct Shared {
        u64 shifts[DIGITS];      // From a key's place in the tile to its place in the output.
        u32 next[WARPS][DIGITS]; // Each warp's count of each digit, and then where its next such key goes.
        u32 warp_totals[DIGITS / 32];
        Key keys[TILE];
        Carried values[TILE]; // The launch gives no room for these where there are none.
    };

    // The sum of this thread's digit's counts in the tiles before. It reads LOOK of those at a time, and
    // stops at one that has its own total.
    static __device__ u32 count_before(const u32 *state, u32 pass) {
        u32 sum = 0;
        for (int tile = (int)blockIdx.x - 1; tile >= 0;) {
            u32 words[LOOK];
#pragma unroll
            for (int k = 0; k < LOOK; k++)
                asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];"
                             : "=r"(words[k])
                             : "l"(__cvta_generic_to_global(state + max(tile - k, 0) * DIGITS))
                             : "memory");
#pragma unroll
            for (int k = 0; k < LOOK; k++) {
                u32 word = words[k] ^ pass << 31;
                if (word >> COUNT_BITS == STALE) break;
                sum += word & COUNT_MASK;
                tile--;
                if (word >> COUNT_BITS == TOTAL) return sum;
            }
        }
        return sum;
    }

    static __device__ void publish(u32 *state, u32 pass, State what, u32 count) {
        u32 word = ((u32)what << COUNT_BITS | count) ^ pass << 31;
        asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(
                         __cvta_generic_to_global(state + blockIdx.x * DIGITS)),
                     "r"(word)
                     : "memory");
    }

    // One pass over this block's tile of `count` keys, which is under 2^30. `starts` says where each digit of
    // those begins in the output, and `ends` gets where it ends. With ALONE, there is no other tile, and
    // neither they nor `states` are used.
    template <bool ALONE>
    static __device__ void sweep(const Key *from, Key *to, const Value *values_from, Value *values_to,
                                 u32 count, Order<Key> order, u32 pass, const u64 *starts, u64 *ends,
                                 u32 *states) {
        extern __shared__ uint4 kjit_sort_shared[];
        Shared &shared = *(Shared *)kjit_sort_shared;
        u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, digit = threadIdx.x;
        u32 first = blockIdx.x * TILE, size = min(count - first, (u32)TILE);
        u32 rows = ALONE ? (size + THREADS - 1) / THREADS : ITEMS, own = warp * rows * 32 + lane;
        from += first + own, values_from += first;

        // The padding after the last key ranks last, and is never written.
        Key keys[ITEMS];
        if (!ALONE && size == TILE) {
#pragma unroll
            for (int k = 0; k < ITEMS; k++) keys[k] = from[k * 32];
        } else {
            Key padding = pass ? ~Key(0) : order.decode(~Key(0));
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                keys[k] = k < rows && own + k * 32 < size ? from[k * 32] : padding;
        }
        u32 *next = shared.next[warp];
#pragma unroll
        for (int k = 0; k < DIGITS / 32; k++) next[k * 32 + lane] = 0;
        __syncwarp();
        if (pass == 0) {
#pragma unroll
            for (int k = 0; k < ITEMS; k++) keys[k] = order.encode(keys[k]);
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (k < rows) atomicAdd(next + digit_of(keys[k], pass), 1);
        Carried values[ITEMS];
        if constexpr (CARRIES) {
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                if (k < rows && own + k * 32 < size) values[k] = values_from[own + k * 32];
        }
        __syncthreads();

        u32 total = 0;
        if (digit < DIGITS) {
#pragma unroll
            for (int w = 0; w < WARPS; w++) total += shared.next[w][digit];
            if (!ALONE) publish(states + digit, pass, blockIdx.x ? OWN : TOTAL, total);
        }
        u32 start = sum_before(total, shared.warp_totals);
        if (digit < DIGITS) {
            u32 place = start;
#pragma unroll
            for (int w = 0; w < WARPS; w++) {
                u32 here = shared.next[w][digit];
                shared.next[w][digit] = place;
                place += here;
            }
        }
        __syncthreads();

        // The compiler would keep each key's digit and address from the count, which takes two registers
        // more.
        u32 same_pass = __shfl_sync(ALL_LANES, pass, 0);
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            if (k >= rows) break;
            u32 key_digit = digit_of(keys[k], same_pass), peers = peers_of(key_digit);
            u32 place = next[key_digit] + __popc(peers & ((1u << lane) - 1));
            __syncwarp();
            if (!(peers & ~1u << lane)) next[key_digit] = place + 1;
            __syncwarp();
            shared.keys[place] = keys[k];
            if constexpr (CARRIES) shared.values[place] = values[k];
            if constexpr (POINTS) shared.values[place] = bits_as<Carried>(own + k * 32);
        }
        if (!ALONE && digit < DIGITS) {
            u64 begin = starts[digit];
            u32 before = count_before(states + digit, pass);
            publish(states + digit, pass, TOTAL, before + total);
            shared.shifts[digit] = begin + before - start;
            if (blockIdx.x == gridDim.x - 1) ends[digit] = begin + before + total;
        }
        __syncthreads();
        if (ALONE && pass < PASSES - 1) return;

        to += threadIdx.x, values_to += threadIdx.x;
        auto write = [&](u32 row, bool decodes) {
            u32 at = row + threadIdx.x;
            Key key = shared.keys[at];
            u64 shift = ALONE ? 0 : shared.shifts[digit_of(key, pass)];
            (to + shift)[row] = decodes ? order.decode(key) : key;
            if constexpr (CARRIES) (values_to + shift)[row] = shared.values[at];
            if constexpr (POINTS)
                (values_to + shift)[row] = values_from[bits_as<unsigned short>(shared.values[at])];
        };
        if (ALONE || size < TILE) {
#pragma unroll 2
            for (u32 row = 0; row + threadIdx.x < size; row += THREADS) write(row, pass == PASSES - 1);
        } else if (pass == PASSES - 1) {
#pragma unroll
            for (int k = 0; k < ITEMS; k++) write(k * THREADS, true);
        } else {
#pragma unroll
            for (int k = 0; k < ITEMS; k++) write(k * THREADS, false);
        }
    }

    // Between the passes, all stays in shared memory. It is not for values that are too large to go there.
    static __device__ void sort_tile(Key *keys, Value *values, u32 count, Order<Key> order) {
        extern __shared__ uint4 kjit_sort_shared[];
        Shared &shared = *(Shared *)kjit_sort_shared;
#pragma unroll 1
        for (u32 pass = 0; !POINTS && pass < PASSES; pass++)
            sweep<true>(pass ? shared.keys : keys, keys, pass ? (Value *)shared.values : values, values,
                        count, order, pass, nullptr, nullptr, nullptr);
    }
};

} // namespace kjit_algorithms
