/* A norm's scale and shift, Snake, a convolution and a residual, in one pass over the signal.
 *
 * The convolution is `synthesis @ ((analysis @ tile) * weights)`, as in bench_torch/spectral.py.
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

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#define AT(pointer) (*(vec *)(pointer))
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    long channels, dilation, tile, hop, products, batch;
    const float *analysis;  /* [products][tile] */
    const float *weights;   /* [products][channels / PANEL][channels][PANEL] */
    const float *synthesis; /* [hop][products] */
    const float *bias;
} Layer;

typedef struct {
    long length;
    const float *input, *scale, *shift, *residual; /* The residual may be NULL, or the output. */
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
                          float *out, long out_step) {
    vec sums[ROWS][VECTORS] = {0};
#pragma GCC unroll 4
    for (long k = 0; k < depth; k++)
        for (int row = 0; row < rows; row++)
            for (int v = 0; v < VECTORS; v++)
                sums[row][v] += a[row * depth + k] * AT(b + k * b_step + v * LANES);
    for (int row = 0; row < rows; row++)
        for (int v = 0; v < VECTORS; v++) AT(out + row * out_step + v * LANES) = sums[row][v];
}

/* out = a @ b, for one panel of b's columns. `a` is dense. */
static void multiply(long rows, long depth, const float *a, const float *b, long b_step,
                     float *out, long out_step) {
    long row = 0;
#define TAKE(count)                           \
    for (; row + count <= rows; row += count) \
        multiply_rows(count, depth, a + row * depth, b, b_step, out + row * out_step, out_step);
    TAKE(ROWS) TAKE(5) TAKE(2) TAKE(1)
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
            if (c->residual) {
                __builtin_prefetch(c->residual + (at + l->hop * l->dilation) * n + i);
                y += AT(c->residual + at * n + i);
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
        for (long i = 0; i < n; i += PANEL)
            multiply(l->products, l->tile, l->analysis, window + i, n, spectra + t * n + i, step);
    }
    for (long p = 0; p < l->products; p++)
        for (long i = 0; i < n; i += PANEL)
            multiply(tiles, n, spectra + p * step, l->weights + (p * n + i) * n, PANEL,
                     mixed + p * step + i, n);
    for (long t = 0; t < tiles; t++) {
        for (long i = 0; i < n; i += PANEL)
            multiply(l->hop, l->products, l->synthesis, mixed + t * n + i, step, window + i, n);
        store(l, c, starts[t], window, c->moments + index * 2 * n);
    }
}

/* Returns 0, or 1 if memory ran out. */
int convolve(const Layer *l, const Call *c, long batches, int threads) {
    long step = l->batch * l->channels + 16; /* Off a power of two, so that rows share no cache set. */
    int failed = 0;
#pragma omp parallel num_threads(threads) reduction(| : failed)
    {
        float *scratch = aligned_alloc(64, 4 * (l->tile * l->channels + (l->products + 1) * step));
        failed = !scratch;
#pragma omp for schedule(dynamic)
        for (long index = 0; index < batches; index++)
            if (scratch) convolve_batch(l, c, index, step, scratch);
        free(scratch);
    }
    return failed;
}
