#include "jobs/sizes.h"

#include "memory/residents.h"

#define WORTH_SHARING (256 * KIB)
enum { SAMPLES = 32, ROWS_FOR_A_SAMPLE = 256 };

static int64_t weigh_values(Weight *weight, Place *gpu, Run run, int64_t width) {
    int64_t size = run.rows * width;
    if (gpu && resident_address(gpu, values_of(run, width), size, NULL)) weight->resident += size;
    return size;
}

/* Reading every view takes as long as staging it. Where a few of them are alike, and do not seem
 * to be shared, they stand for the rest. Staging will tell if that was wrong. */
static bool guess_text(Run run, int64_t *bytes, uint32_t *longest) {
    const View *views = (const View *)values_of(run, sizeof(View));
    int64_t sum = 0, stored = 0, step = run.rows / SAMPLES;
    uint32_t most = 0;
    for (int64_t i = 0; i < SAMPLES; i++) {
        int64_t row = i * step + i * 7 % step; /* no pattern in the rows will have this period */
        if (!get_bit(validity_of(run.array), run.start + row)) continue;
        if (views[row].size > ABI_INLINE_BYTES) sum += views[row].size;
        most = MAX(most, views[row].size);
    }
    int64_t guess = sum * run.rows / SAMPLES;
    for (int64_t i = 0; i < data_buffer_count(run.array) && 2 * stored < guess; i++)
        stored += data_buffer_size(run.array, i);
    if (most > KIB || guess > 2 * stored) return false;
    *bytes = guess, *longest = most;
    return true;
}

static void weigh_text(Weight *weight, Place *gpu, Run run) {
    const View *views = (const View *)values_of(run, sizeof(View));
    const void *validity = validity_of(run.array);
    int64_t bytes = 0, stored = 0, rows = data_buffer_count(run.array) ? run.rows : 0;
    uint32_t longest = 0;
    bool resident = gpu && rows && resident_text(gpu, run.array, NULL, NULL);
    if (weight->may_guess && !resident && rows >= SAMPLES * ROWS_FOR_A_SAMPLE &&
        guess_text(run, &bytes, &longest))
        weight->is_guess = true, rows = 0;
    for (int64_t i = 0; i < rows; i++) {
        uint32_t size = views[i].size;
        size &= -(uint32_t)((size > ABI_INLINE_BYTES) & get_bit(validity, run.start + i));
        bytes += size, longest = MAX(longest, size);
    }
    weight->fixed += weigh_values(weight, gpu, run, sizeof(View));
    weight->variable += bytes, weight->longest = MAX(weight->longest, longest);
    if (!gpu || !bytes) return;
    for (int64_t i = 0; i < data_buffer_count(run.array) && 2 * stored < bytes; i++)
        stored += data_buffer_size(run.array, i);
    if (resident)
        weight->resident += bytes;
    else if (bytes > MAX(2 * stored, WORTH_SHARING))
        weight->shared_text = run.array;
}

static void weigh_run(Weight *weight, const Node *node, Place *gpu, Run run);

static void weigh_lists(Weight *weight, const Node *node, Place *gpu, Run run) {
    Run items = child_run(node, run, 0);
    Weight inner = {0};
    int64_t most = node->length;
    weigh_run(&inner, node + 1, gpu, items);
    if (node->length < 0) {
        const int64_t *offsets = (const int64_t *)values_of(run, 8);
        for (int64_t i = 0; i < run.rows; i++) most = MAX(most, offsets[i + 1] - offsets[i]);
        weight->fixed += weigh_values(weight, gpu, run, 8);
    }
    int64_t bytes = inner.fixed + inner.variable;
    int64_t longest = items.rows ? (int64_t)((double)bytes / items.rows * most) : 0;
    weight->variable += bytes, weight->resident += inner.resident;
    weight->longest = MAX(weight->longest, MAX(longest, inner.longest));
    if (inner.shared_text) weight->shared_text = inner.shared_text;
}

static void weigh_run(Weight *weight, const Node *node, Place *gpu, Run run) {
    if (!run.rows) return;
    if (node->reads_validity && validity_of(run.array)) weight->fixed += DIVIDE_UP(run.rows, 8);
    if (node->shape == SHAPE_LIST) {
        weigh_lists(weight, node, gpu, run);
    } else if (node->shape == SHAPE_STRUCT) {
        EACH_CHILD(child, index, node) weigh_run(weight, child, gpu, child_run(node, run, index));
    } else if (node->reads_bytes && node->shape == SHAPE_TEXT) {
        weigh_text(weight, gpu, run);
    } else if (node->reads_data && node->shape != SHAPE_BITS) {
        weight->fixed += weigh_values(weight, gpu, run, value_width(node));
    } else if (node->reads_data) {
        weight->fixed += DIVIDE_UP(run.rows, 8);
    }
}

Weight weigh_input(const Column *column, const Node *node, Place *gpu, bool may_guess,
                   int64_t start, int64_t rows) {
    Weight weight = {.may_guess = may_guess};
    Runs runs = runs_of(column, start, rows);
    weight.may_guess &= runs.count == 1;
    EACH(run, runs) weigh_run(&weight, node, gpu, *run);
    if (runs.count > 1) weight.resident = 0, weight.shared_text = NULL; /* they will be copied */
    if (weight.shared_text) weight.shared_chunk = *chunk_at(column, start);
    free(runs.items);
    return weight;
}

/* Roughly what a column holds in memory, whether or not a kernel reads it */
int64_t bytes_of(const Column *column, const Node *node) {
    Node *all = memcpy(NEW(Node, node->extent), node, node->extent * sizeof *node);
    for (Node *each = all; each < all + node->extent; each++)
        each->reads_data = each->reads_bytes = each->shape < SHAPE_NULL;
    bool is_codes = column->chunks.count && column->chunks.items[0]->array.dictionary;
    Weight weight = is_codes ? (Weight){.fixed = column->rows * node->width}
                             : weigh_input(column, all, NULL, false, 0, column->rows);
    free(all);
    return weight.fixed + weight.variable;
}
