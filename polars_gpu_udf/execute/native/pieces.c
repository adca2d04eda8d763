/* Running the kernel over one piece of a segment.
 *
 * On a GPU, kernels read and write pinned host memory directly and need no device memory.
 */
#include "job.h"

enum { BLOCK_THREADS = 256 };

/* The table for some of a segment's rows, in the columns' own memory. */
static void narrow(Job *job, Segment *segment, int64_t start, int64_t rows, int64_t *table) {
    memcpy(table, segment->table, 8 * job->table_size);
    table[ROWS] = rows, table[SPAN] = ROUND_UP(rows, WARP);
    for (int64_t i = 0; i < job->node_count; i++) {
        Node *node = &job->nodes[i];
        int64_t *slots = table + node->slot, skipped = start * slots[STEP];
        if (i >= job->input_nodes) {
            slots[VALID] += start / 8;
            slots[DATA] += data_size(node, start);
        } else {
            slots[VALID_BIT] += skipped;
            slots[DATA] += skipped * node->width;
            slots[EXTRA] += skipped;
        }
    }
}

typedef struct {
    char *to, *from;
    int64_t size;
} Copy;

/* A piece's pinned working memory, and the results to be copied out of it afterwards */
typedef struct {
    char *free;
    Copy *copies;
    int64_t count, uploaded, downloaded;
} Staging;

static int64_t reserve(Staging *staging, int64_t size) {
    char *address = staging->free;
    staging->free += ROUND_UP(size, ALIGNMENT);
    return (intptr_t)address;
}

static void stage_input(Staging *staging, int64_t *address, int64_t size) {
    *address = (intptr_t)memcpy((char *)reserve(staging, size), (char *)*address, size);
    staging->uploaded += size;
}

static void stage_bits(Staging *staging, int64_t *address, int64_t *first, int64_t rows) {
    *address += *first / 8, *first %= 8;
    stage_input(staging, address, (*first + rows + 7) / 8);
}

static void stage_output(Staging *staging, int64_t *address, Block *block, int64_t size) {
    staging->downloaded += size;
    if (block->place) return;
    int64_t staged = reserve(staging, size);
    staging->copies[staging->count++] = (Copy){(char *)*address, (char *)staged, size};
    *address = staged;
}

static int launch(Batch *batch, Segment *segment, int64_t *table, char *space, void *stream) {
    Job *job = batch->job;
    Place *place = job->place;
    int64_t rows = table[ROWS];
    Copy copies[2 * job->node_count];
    Staging staging = {.free = space, .copies = copies};
    for (int64_t i = 0; i < job->input_nodes; i++) {
        Node *node = &job->nodes[i];
        int64_t *slots = table + node->slot, count = slots[STEP] ? rows : 1;
        if (node->uses_validity && slots[VALID])
            stage_bits(&staging, &slots[VALID], &slots[VALID_BIT], count);
        if (node->uses_data && node->shape == BITS)
            stage_bits(&staging, &slots[DATA], &slots[EXTRA], count);
        if (node->uses_data && node->shape == FIXED)
            stage_input(&staging, &slots[DATA], count * node->width);
    }
    for (int64_t i = job->input_nodes; i < job->node_count; i++) {
        Node *node = &job->nodes[i];
        int64_t *slots = table + node->slot;
        Block **blocks = ((Storage *)segment->outputs[i]->private_data)->blocks;
        if (slots[VALID]) stage_output(&staging, &slots[VALID], blocks[0], bitmap_size(rows));
        if (blocks[1]) stage_output(&staging, &slots[DATA], blocks[1], data_size(node, rows));
    }
    void *parameters[job->parameter_count];
    for (int64_t i = 0; i < job->parameter_count; i++) parameters[i] = &table[job->parameters[i]];
    unsigned blocks = MIN(batch->blocks, (rows + BLOCK_THREADS - 1) / BLOCK_THREADS);
    int status = place->driver.launch(job->kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream,
                                      parameters, NULL);
    if (status == 0) status = place->driver.synchronize(stream);
    for (int64_t i = 0; i < staging.count; i++)
        memcpy(copies[i].to, copies[i].from, copies[i].size);
    ADD(place->bytes_to_device, staging.uploaded),
        ADD(place->bytes_from_device, staging.downloaded);
    return status;
}

/* Where the result's only nulls are the inputs', the kernel is spared writing its bitmaps, which
 * would cross the link four bytes at a time. */
static void copy_nulls(Job *job, int64_t *table, uint8_t *restrict bitmap) {
    int64_t rows = table[ROWS];
    memset(bitmap, 0xFF, bitmap_size(rows));
    for (int64_t i = 0; i < job->input_nodes; i++) {
        int64_t *slots = table + job->nodes[i].slot, shift = slots[VALID_BIT] % 8;
        if (!job->nodes[i].skips || !slots[VALID]) continue;
        const uint8_t *from = (uint8_t *)slots[VALID] + slots[VALID_BIT] / 8;
        int64_t last = (shift + rows - 1) / 8;
        if (!slots[STEP] && !(*from >> shift & 1)) memset(bitmap, 0, bitmap_size(rows));
        for (int64_t j = 0; slots[STEP] && j < (rows + 7) / 8; j++)
            bitmap[j] &= (from[j] | (j < last ? from[j + 1] << 8 : 0)) >> shift;
    }
}

void run_piece(Batch *batch, Segment *segment, int64_t start, int64_t rows, char *space,
               void *stream) {
    Job *job = batch->job;
    int64_t own[job->table_size], table[job->table_size], *status = (int64_t *)space, flagged = 0;
    narrow(job, segment, start, rows, own);
    own[STATUS] = (intptr_t)space, own[FLAGS] = (intptr_t)space + ALIGNMENT;
    memset(space, 0, ALIGNMENT + rows);
    memcpy(table, own, sizeof table);

    for (int64_t i = job->input_nodes; !job->makes_nulls && i < job->node_count; i++) {
        copy_nulls(job, own, (uint8_t *)own[job->nodes[i].slot + VALID]);
        table[job->nodes[i].slot + VALID] = 0;
    }
    int error = 0;
    if (job->place->context)
        error =
            launch(batch, segment, table, space + ALIGNMENT + ROUND_UP(rows, ALIGNMENT), stream);
    else
        ((void (*)(int64_t *))job->kernel)(table);
    ADD(job->rows, rows), ADD(job->place->rows, rows);
    for (int i = RERUN; i < STATUS_WORDS; i++) flagged |= status[i];
    if (error) gu_fail(job, error);
    if (error || !flagged) return;

    enum { RAISED, SETTLED, SETTLED_WITH_NULLS };
    int outcome = job->settle(job->token, own, segment->first_row + start);
    if (outcome == RAISED) gu_fail(job, STOPPED);
    if (outcome == SETTLED_WITH_NULLS) __atomic_store_n(&segment->has_nulls, 1, __ATOMIC_RELAXED);
}

int64_t bits_per_row(Job *job) {
    int64_t bits = 8; /* the flag */
    for (int64_t i = 0; i < job->node_count; i++)
        bits += 2 + 8 * job->nodes[i].width * job->nodes[i].uses_data;
    return bits;
}

/* Room for a piece's status and flags and, on a GPU, its columns. */
Block *take_space(Job *job, int64_t *rows) {
    if (!job->place->context) return gu_ordinary(2 * ALIGNMENT + *rows);
    for (;; *rows = ROUND_UP(*rows / 2, WARP)) {
        int64_t size = *rows * bits_per_row(job) / 8 + (4 * job->node_count + 3) * ALIGNMENT;
        Block *block = gu_take(job->place, size, -1 - job->memory_limit);
        if (block || *rows <= WARP) return block;
    }
}
