/* One launch of a kernel over a piece.
 *
 * Its working memory is one block, laid out as `Room` says. On a GPU that is pinned, and has a twin
 * in device memory. A part that the kernel goes through once, in order, may stay where it is and be
 * mapped. The others are copied, in one go each way.
 */
#pragma once

#include "execution/worker.h"
#include "jobs/inputs.h"
#include "jobs/outputs.h"

typedef struct {
    int64_t heap_size, items_size, input_size;
    /* Offsets, in this order. The cancel word is at 0. */
    int64_t flags, items, heap, values, bitmaps, status, inputs, end;
    int64_t device_end; /* the twin goes on, with the values that are copied straight to results */
} Room;

typedef struct {
    Worker *worker;
    Job *job;
    Place *gpu; /* NULL on the host */
    const Piece *piece;
    Output *output;
    int64_t first_row; /* of the piece, within the output */
    Room room;
    char *host;             /* the working memory */
    int64_t mapped, device; /* its address for the kernel, and its twin's */
    bool maps_inputs, maps_values, maps_status;
    bool reaches_results; /* the GPU may read and write pinned results where they lie */
    int64_t *table, *status;
    Stage stage;
} Attempt;

/* The output's nodes that have slots: all but those inside lists */
#define EACH_OUTPUT(node, index, attempt)                                            \
    for (int64_t index = 0; index < (attempt)->job->recipe->output->extent; index++) \
        for (const Node *node = (attempt)->job->recipe->output + index;              \
             node && (attempt)->output->arrays[index]; node = NULL)

int prepare(Attempt *attempt);
bool was_misjudged(const Attempt *attempt);
bool stages_values(const Attempt *attempt, const Node *node, int64_t index);
char *values_in_result(const Attempt *attempt, const Node *node, int64_t index);
