/* Cutting a batch into segments, and binding each to its inputs and to its chunk of the result. */
#include "job.h"

enum { SMALL_RESULT = 64 << 10 };

/* Results */

static Node *describe_node(Schema *schema, Node *node) {
    describe(schema, node->format, node->name, node->children);
    Node *next = node + 1;
    for (int64_t i = 0; i < node->children; i++) next = describe_node(schema->children[i], next);
    return next;
}

Schema *describe_result(Schema *schema, Job *job, const char *name) {
    Schema *pair = describe(describe(schema, "+w:1", name, 1)->children[0], "+s", "item", 2);
    describe_node(pair->children[0], &job->nodes[job->input_nodes]);
    describe(pair->children[1], "b", "failed", 0);
    return schema;
}

/* Small results, and those past the limit, go to ordinary memory by way of a staging buffer. */
static char *add_buffer(Job *job, Array *array, int index, int64_t size) {
    Block *block = size > SMALL_RESULT ? gu_take(job->place, size, job->memory_limit) : NULL;
    if (!block && !(block = gu_ordinary(size))) gu_fail(job, OUT_OF_MEMORY);
    ((Storage *)array->private_data)->blocks[index] = block;
    return array->buffers[index] = block ? block->data : NULL;
}

static Array *new_output(Job *job, Segment *segment, int64_t *index) {
    Node *node = &job->nodes[*index];
    int64_t *slots = segment->table + node->slot, rows = segment->rows;
    Array *array = segment->outputs[(*index)++] =
        new_array(rows, node->shape == STRUCT ? 1 : 2, node->children);
    slots[VALID] = (intptr_t)add_buffer(job, array, 0, bitmap_size(rows));
    if (node->shape != STRUCT)
        slots[DATA] = (intptr_t)add_buffer(job, array, 1, data_size(node, rows));
    for (int64_t i = 0; i < node->children; i++)
        array->children[i] = new_output(job, segment, index);
    return array;
}

/* The segment's chunk of the result. After a failure its values are null, being partly unwritten.
 */
Array *finish_segment(Job *job, Segment *segment) {
    Array *pair = new_array(segment->rows, 1, 2), *mark = new_array(segment->rows, 2, 0);
    int64_t size = bitmap_size(segment->rows), bad = failed(job);
    static char zeros[1 << 27]; /* never written, so it takes no memory */
    mark->buffers[1] = zeros;
    if ((bad || size > (int64_t)sizeof zeros) && add_buffer(job, mark, 1, size))
        memset(mark->buffers[1], bad ? 0xFF : 0, size);
    for (int64_t i = job->input_nodes; i < job->node_count; i++) {
        Array *array = segment->outputs[i];
        Storage *storage = array->private_data;
        array->null_count = segment->has_nulls || bad ? -1 : 0;
        if (bad && array->buffers[0]) memset(array->buffers[0], 0, size);
        if (array->null_count == 0) {
            gu_give(storage->blocks[0]);
            storage->blocks[0] = NULL, array->buffers[0] = NULL;
        }
    }
    Array *arrays = new_array(segment->rows, 1, 1);
    arrays->children[0] = pair, pair->children[0] = segment->result, pair->children[1] = mark;
    return arrays;
}

/* Inputs */

static int matches(Node **cursor, Schema *schema) {
    Node *node = (*cursor)++;
    int same =
        strncmp(node->format, schema->format, 3) == 0 && node->children == schema->child_count;
    for (int64_t i = 0; same && i < node->children; i++)
        same = matches(cursor, schema->children[i]);
    return same;
}

static Node *bind(Segment *segment, Node *node, Array *array, int64_t row, int64_t step) {
    int64_t *slots = segment->table + node->slot;
    row += array->offset;
    slots[STEP] = step;
    slots[VALID] = array->null_count ? (intptr_t)array->buffers[0] : 0;
    slots[VALID_BIT] = row;
    if (node->shape != STRUCT) slots[DATA] = (intptr_t)array->buffers[1] + row * node->width;
    if (node->shape == BITS) slots[EXTRA] = row;
    segment->has_nulls |= slots[VALID] && node->skips;
    Node *next = node + 1;
    for (int64_t i = 0; i < node->children; i++)
        next = bind(segment, next, array->children[i], row, step);
    return next;
}

static int64_t length_of(Series *series) {
    int64_t rows = 0;
    for (size_t i = 0; i < series->chunk_count; i++) rows += series->chunks[i]->length;
    return rows;
}

/* Cut the rows wherever any input changes chunk. There is always at least one segment. */
void plan_segments(Batch *batch, Series *inputs) {
    Job *job = batch->job;
    int64_t count = job->input_count, most = 1, chunk[count], row[count], step[count];
    Node *cursor = job->nodes;
    batch->rows = 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t length = length_of(&inputs[i]);
        chunk[i] = row[i] = 0, step[i] = length != 1, most += inputs[i].chunk_count;
        if (!failed(job) && !matches(&cursor, inputs[i].field)) gu_fail(job, WRONG_INPUT);
        if (step[i] && batch->rows != 1 && batch->rows != length) gu_fail(job, WRONG_INPUT);
        if (step[i]) batch->rows = length;
    }
    batch->segments = zeroed(most, sizeof(Segment));
    int64_t done = 0;
    do {
        Segment *segment = &batch->segments[batch->segment_count++];
        *segment = (Segment){done,
                             batch->rows - done,
                             job->makes_nulls,
                             zeroed(job->table_size, 8),
                             NULL,
                             zeroed(job->node_count, sizeof(Array *))};
        memcpy(segment->table, job->table, 8 * job->table_size);
        int usable = batch->rows > 0 && !failed(job);
        cursor = job->nodes;
        for (int64_t i = 0; usable && i < count; i++) {
            while (row[i] == inputs[i].chunks[chunk[i]]->length) chunk[i]++, row[i] = 0;
            Array *array = inputs[i].chunks[chunk[i]];
            cursor = bind(segment, cursor, array, row[i], step[i]);
            if (step[i]) segment->rows = MIN(segment->rows, array->length - row[i]);
        }
        for (int64_t i = 0; i < count; i++) row[i] += step[i] * segment->rows;
        int64_t index = job->input_nodes;
        segment->result = new_output(job, segment, &index);
        done += segment->rows;
    } while (done < batch->rows);
}
