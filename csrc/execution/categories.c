#include "execution/categories.h"

#include "columns/gather.h"
#include "execution/scheduler.h"
#include "jobs/batch.h"

#define STEP MIB /* rows of the result that are gathered at a time */

static const Schema strings = {.format = "vu", .flags = ARROW_FLAG_NULLABLE};

/* A null has the code after the last. */
static inline int64_t code_at(const Array *codes, int64_t width, int64_t row) {
    row += codes->offset;
    if (!get_bit(validity_of(codes), row)) return codes->dictionary->length;
    if (width == 4) return ((const uint32_t *)codes->buffers[1])[row];
    if (width == 2) return ((const uint16_t *)codes->buffers[1])[row];
    return ((const uint8_t *)codes->buffers[1])[row];
}

/* The categories that a chunk uses, in the order of their first rows. `positions` gets their rows,
 * counting from 1. */
static Column categories_of(const Node *node, Chunk *chunk, int64_t *positions) {
    const Array *codes = &chunk->array;
    Rows picks = {0};
    for (int64_t row = 0; row < codes->length; row++) {
        int64_t code = code_at(codes, node->width, row);
        if (positions[code]) continue;
        PUSH(picks, code < codes->dictionary->length ? PICK(0, code) : PICK(1, 0));
        positions[code] = picks.count;
    }
    Column sources = {0}, used = {0};
    Array dictionary;
    lend_array(codes->dictionary, &chunk->owner, &dictionary);
    append_array(&sources, &dictionary), append_new_array(&sources, null_array(node, 1));
    append_new_array(&used, gather(node, &sources, picks.items, picks.count));
    free_column(&sources), free(picks.items);
    return used;
}

static void spread(Job *job, const Array *codes, int64_t *positions, const Column *answers,
                   Column *result) {
    for (int64_t code = 0; code <= codes->dictionary->length; code++) {
        if (!positions[code]) continue;
        Chunk **chunk = chunk_at(answers, positions[code] - 1);
        positions[code] =
            PICK(chunk - answers->chunks.items, positions[code] - 1 - (*chunk)->first_row);
    }
    int64_t *picks = NEW(int64_t, MIN(codes->length, STEP)), width = job->layout->nodes->width;
    for (int64_t start = 0; start < codes->length; start += STEP) {
        int64_t count = MIN(codes->length - start, STEP);
        for (int64_t i = 0; i < count; i++) picks[i] = positions[code_at(codes, width, start + i)];
        append_new_array(result, gather(job->layout->output, answers, picks, count));
    }
    free(picks);
}

Column run_categories(Job *job, const Column *codes) {
    Column result = {0};
    EACH(chunk, codes->chunks) {
        const Array *array = &(*chunk)->array;
        if (!array->length || has_failed(job)) continue;
        int64_t *positions = NEW(int64_t, array->dictionary->length + 1);
        Column used = categories_of(job->layout->nodes, *chunk, positions);
        Column answers = run_batch(job, &used, (void *[]){(void *)&strings}, used.rows);
        if (answers.rows) spread(job, array, positions, &answers, &result);
        free_column(&used), free_column(&answers), free(positions);
    }
    return result;
}
