/* One launch of a kernel over a slice.
 *
 * Its working memory is one block, laid out as `Workspace` says. On a GPU that is pinned, and has a
 * twin in device memory. A part that the kernel goes through once, in order, may stay where it is
 * and be mapped. The others are copied, in one go each way.
 */
#pragma once

#include "execution/worker.h"
#include "jobs/inputs.h"
#include "jobs/outputs.h"

typedef struct {
    int64_t heap_size, items_size, input_size;
    /* Offsets, in this order. The cancel word is at 0. */
    int64_t flags, items, heap, values, bitmaps, status, inputs, end;
    int64_t gpu_end; /* the twin goes on, with the values that are copied straight to results */
} Workspace;

typedef struct {
    Worker *worker;
    Job *job;
    Device *gpu; /* NULL on the host */
    const Slice *slice;
    Output *output;
    int64_t first_row; /* of the slice, within the output */
    Workspace workspace;
    char *host;                  /* the working memory */
    int64_t mapped, gpu_address; /* its address for the kernel, and its twin's */
    bool maps_inputs, maps_values, maps_bitmaps, maps_status;
    bool reaches_results; /* the GPU may read and write pinned results where they lie */
    bool is_sorted;       /* every launch has a schedule, and some rows may be in none */
    int64_t heap_index, blocks;
    int64_t *table, *status, *cancel_word;
    Staging staging;
} Attempt;

/* The output's nodes that have slots: all but those inside lists */
#define EACH_OUTPUT(node, index, attempt)                                            \
    for (int64_t index = 0; index < (attempt)->job->layout->output->extent; index++) \
        for (const Node *node = (attempt)->job->layout->output + index;              \
             node && (attempt)->output->arrays[index]; node = NULL)

static inline uint8_t *flags_of(const Attempt *attempt) {
    return (uint8_t *)attempt->host + attempt->workspace.flags;
}

int prepare_workspace(Attempt *attempt);
bool take_scratch(Attempt *attempt, int64_t size, int *error);
void note_zero_flags(const Attempt *attempt);
bool was_misjudged(const Attempt *attempt);
bool stages_values(const Attempt *attempt, const Node *node, int64_t index);
char *values_in_result(const Attempt *attempt, const Node *node, int64_t index);
