/* Kokoro's two native kernels. `recur` is an LSTM's recurrence. `convolve` does a norm's scale
 * and shift, Snake, a convolution and residuals, in one pass over the signal.
 *
 * The convolution is `synthesis @ ((analysis @ tile) * weights)`; see native.py for the matrices.
 * A thread takes a batch of tiles through every step while they are in its cache.
 * Signals have a row for each position. Channels are a multiple of the panel's width.
 */

#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
enum { LANES = 16, VECTORS = 4 };
#elif defined(__AVX__)
enum { LANES = 8, VECTORS = 2 };
#elif defined(__aarch64__)
enum { LANES = 4, VECTORS = 4 };
#else
enum { LANES = 4, VECTORS = 2 };
#endif
enum { PANEL = LANES * VECTORS, ROWS = 6 }; /* ROWS x VECTORS sums fit in the registers. */
enum { SHARES = 4, MOST_HALF = 24 };        /* A batch has SHARES x ROWS tiles. */

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#define AT(pointer) (*(vec *)(pointer))
#define TAKE_NEXT(call) __atomic_fetch_add(&(call)->taken, 1, __ATOMIC_RELAXED)
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    long channels, dilation, tile, hop, products, batch;
    long half; /* Half a tile, if the transforms are symmetric and given folded. Otherwise 0. */
    const float *analysis;  /* [products][tile], or folded [2][half][half] */
    const float *weights;   /* [products][channels / PANEL][channels][PANEL] */
    const float *synthesis; /* [hop][products], or folded [2][hop / 2][half] */
    const float *bias;
} Layer;

typedef struct {
    const Layer *layer;
    long length, batches, taken;
    const float *input, *scale, *shift;
    const float *residuals[2]; /* Each may be NULL, or the output. */
    float *output;
    float *moments; /* [batches][2][channels]: the output's sums, and those of its squares. */
} Call;

long panel_width(void) { return PANEL; }

INLINE vec snake(vec x) {
    const float rounding = 12582912.0f; /* Adding 1.5 * 2^23 drops the fraction. */
    vec turns = (x * 0.318309886f + rounding) - rounding;
    vec r = (x - turns * 3.140625f) - turns * 9.67653590e-4f, r2 = r * r;
    vec series = r2 * -2.50521084e-8f + 2.75573192e-6f;
    series = (series * r2 - 1.98412698e-4f) * r2 + 8.33333333e-3f;
    vec sine = r + r * r2 * (series * r2 - 1.66666667e-1f);
    return x + sine * sine;
}

INLINE void multiply_rows(int rows, long depth, const float *a, const float *b, long b_step,
                          float *out, long out_step, const float *soon) {
    vec sums[ROWS][VECTORS] = {0};
#pragma GCC unroll 4
    for (long k = 0; k < depth; k++) {
        __builtin_prefetch(soon + k * PANEL / SHARES, 0, 2);
        for (int row = 0; row < rows; row++)
            for (int v = 0; v < VECTORS; v++)
                sums[row][v] += a[row * depth + k] * AT(b + k * b_step + v * LANES);
    }
    for (int row = 0; row < rows; row++)
        for (int v = 0; v < VECTORS; v++) AT(out + row * out_step + v * LANES) = sums[row][v];
}

/* out = a @ b, for one panel of b's columns. `a` is dense. Meanwhile the next panel is fetched. */
static void multiply(long rows, long depth, const float *a, const float *b, long b_step,
                     float *out, long out_step) {
    long row = 0;
#define TAKE(count)                                                                           \
    for (; row + count <= rows; row += count)                                                 \
        multiply_rows(count, depth, a + row * depth, b, b_step, out + row * out_step, out_step, \
                      b + depth * PANEL + row / ROWS * depth * PANEL / SHARES);
    TAKE(ROWS) TAKE(5) TAKE(4) TAKE(3) TAKE(2) TAKE(1)
}

#define EACH_VECTOR for (int v = 0; v < PANEL; v += LANES)

/* Cosines see only a window's even part and sines its odd one. Gauss's products add their sums. */
static void analyse(const Layer *l, const float *window, float *spectra, long step) {
    long n = l->channels, h = l->half;
    if (!h) {
        multiply(l->products, l->tile, l->analysis, window, n, spectra, step);
        return;
    }
    _Alignas(64) float even[MOST_HALF * PANEL], odd[MOST_HALF * PANEL];
    for (long j = 0; j < h; j++) EACH_VECTOR {
        vec early = AT(window + j * n + v), late = AT(window + (2 * h - 1 - j) * n + v);
        AT(even + j * PANEL + v) = early + late, AT(odd + j * PANEL + v) = early - late;
    }
    multiply(h, h, l->analysis, even, PANEL, spectra, step);
    multiply(h, h, l->analysis + h * h, odd, PANEL, spectra + h * step, step);
    for (float *a = spectra + step; a < spectra + h * step; a += step)
        EACH_VECTOR AT(a + (2 * h - 1) * step + v) = AT(a + v) + AT(a + h * step + v);
}

static void synthesise(const Layer *l, const float *mixed, long step, float *rows) {
    long n = l->channels, h = l->half, out = l->hop / 2;
    if (!h) {
        multiply(l->hop, l->products, l->synthesis, mixed, step, rows, n);
        return;
    }
    _Alignas(64) float parts[2][MOST_HALF * PANEL], even[MOST_HALF * PANEL], odd[MOST_HALF * PANEL];
    for (long k = 0; k < h; k++) EACH_VECTOR {
        vec shared = k ? AT(mixed + (2 * h - 1 + k) * step + v) : (vec){0};
        AT(parts[0] + k * PANEL + v) = AT(mixed + k * step + v) + shared;
        AT(parts[1] + k * PANEL + v) = AT(mixed + (h + k) * step + v) - shared;
    }
    multiply(out, h, l->synthesis, parts[0], PANEL, even, PANEL);
    multiply(out, h, l->synthesis + out * h, parts[1], PANEL, odd, PANEL);
    for (long j = 0; j < out; j++) EACH_VECTOR {
        vec e = AT(even + j * PANEL + v), o = AT(odd + j * PANEL + v);
        AT(rows + j * n + v) = e + o, AT(rows + (l->hop - 1 - j) * n + v) = e - o;
    }
}

/* Fill a window's rows from `row` on. Outside the signal they are zero. */
static void activate(const Layer *l, const Call *c, long start, long row, float *window) {
    for (; row < l->tile; row++) {
        long at = start + row * l->dilation, n = l->channels;
        float *to = window + row * n;
        if (at < 0 || at >= c->length) {
            memset(to, 0, 4 * n);
            continue;
        }
        const float *from = c->input + at * n, *next_tile = from + l->hop * l->dilation * n;
        for (long i = 0; i < n; i += LANES) {
            __builtin_prefetch(next_tile + i);
            AT(to + i) = snake(AT(from + i) * AT(c->scale + i) + AT(c->shift + i));
        }
    }
}

static void store(const Layer *l, const Call *c, long start, const float *rows, float *moments) {
    long n = l->channels;
    for (long at = start; at < c->length && at < start + l->hop * l->dilation; at += l->dilation) {
        for (long i = 0; i < n; i += LANES) {
            vec y = AT(rows + i) + AT(l->bias + i);
            long ahead = (at + l->hop * l->dilation) * n + i;
            __builtin_prefetch(c->output + ahead, 1);
            for (int r = 0; r < 2 && c->residuals[r]; r++) {
                __builtin_prefetch(c->residuals[r] + ahead);
                y += AT(c->residuals[r] + at * n + i);
            }
            AT(c->output + at * n + i) = y;
            AT(moments + i) += y;
            AT(moments + n + i) += y * y;
        }
        rows += n;
    }
}

/* A dilated convolution is an ordinary one on each of several interleaved signals, or phases. */
static long tiles_in_a_phase(const Layer *l, const Call *c) {
    return (c->length + l->hop * l->dilation - 1) / (l->hop * l->dilation);
}

static void convolve_batch(const Layer *l, const Call *c, long index, long step, float *scratch) {
    long n = l->channels, each = tiles_in_a_phase(l, c), overlap = l->tile - l->hop;
    long first = index * l->batch, left = each * l->dilation - first;
    long tiles = left < l->batch ? left : l->batch, starts[tiles];
    /* Each product's result replaces the input of the one before. */
    float *window = scratch, *mixed = window + l->tile * n, *spectra = mixed + step;

    for (long t = 0; t < tiles; t++) {
        long phase = (first + t) / each, place = (first + t) % each;
        long kept = t && place ? overlap : 0;
        starts[t] = phase + place * l->hop * l->dilation;
        memmove(window, window + l->hop * n, 4 * kept * n);
        activate(l, c, starts[t] - overlap / 2 * l->dilation, kept, window);
        for (long i = 0; i < n; i += PANEL) analyse(l, window + i, spectra + t * n + i, step);
    }
    for (long p = 0; p < l->products; p++)
        for (long i = 0; i < n; i += PANEL)
            multiply(tiles, n, spectra + p * step, l->weights + (p * n + i) * n, PANEL,
                     mixed + p * step + i, n);
    for (long t = 0; t < tiles; t++) {
        for (long i = 0; i < n; i += PANEL) synthesise(l, mixed + t * n + i, step, window + i);
        store(l, c, starts[t], window, c->moments + index * 2 * n);
    }
}

/* Any number of threads may call this with one call. If memory runs out, batches are not taken. */
void convolve(Call *c) {
    const Layer *l = c->layer;
    long step = l->batch * l->channels + 16; /* Off a power of two, so that rows share no cache set. */
    float *scratch = aligned_alloc(64, 4 * (l->tile * l->channels + (l->products + 1) * step));
    for (long index; scratch && (index = TAKE_NEXT(c)) < c->batches;)
        convolve_batch(l, c, index, step, scratch);
    free(scratch);
}

typedef struct {
    long length, width, taken;
    const float *weights; /* [2][4 * width / PANEL][width][PANEL] */
    const float *gates;   /* [length][2][4 * width]: the input's part, with the biases. */
    float *output;        /* [length][2][width] */
} Recurrence;

/* e^-x is 2^n e^r, with r small. Beyond 80 the result no longer changes. */
INLINE vec sigmoid(vec x) {
    typedef int whole __attribute__((vector_size(sizeof(vec))));
    const float rounding = 12582912.0f;
    whole sign = (whole)x & (int)0x80000000, is_far = (vec)((whole)x ^ sign) > 80.0f;
    x = (vec)(((whole)x & ~is_far) | (((whole)((vec){0} + 80.0f) | sign) & is_far));
    vec shifted = x * -1.44269504f + rounding, n = shifted - rounding;
    vec r = (-x - n * 0.693359375f) + n * 2.12194440e-4f;
    vec series = ((r * (1 / 720.0f) + 1 / 120.0f) * r + 1 / 24.0f) * r + 1 / 6.0f;
    series = ((series * r + 0.5f) * r + 1) * r + 1;
    return 1 / (1 + series * (vec)((((whole)shifted + 127) & 0xff) << 23));
}

/* An LSTM's two directions, each on a thread, in whose cache its weights then stay. */
void recur(Recurrence *c) {
    long n = c->width;
    for (long back; (back = TAKE_NEXT(c)) < 2;) {
        float state[n], memory[n], own[4 * n];
        memset(state, 0, sizeof state), memset(memory, 0, sizeof memory);
        for (long step = 0; step < c->length; step++) {
            long row = 2 * (back ? c->length - 1 - step : step) + back;
            for (long p = 0; p < 4 * n; p += PANEL) {
                long i = step % 2 ? 4 * n - PANEL - p : p; /* What was read last is still near. */
                const float *weights = c->weights + (back * 4 * n + i) * n;
                multiply_rows(1, n, state, weights, PANEL, own + i, 0, state);
            }
            for (long i = 0; i < n; i += LANES) {
#define GATE(number) (AT(own + number * n + i) + AT(c->gates + (row * 4 + number) * n + i))
                vec kept = sigmoid(GATE(1)) * AT(memory + i);
                AT(memory + i) = kept + sigmoid(GATE(0)) * (2 * sigmoid(2 * GATE(2)) - 1);
                AT(state + i) = sigmoid(GATE(3)) * (2 * sigmoid(2 * AT(memory + i)) - 1);
            }
            memcpy(c->output + row * n, state, sizeof state);
        }
    }
}
