#include "columns/column.h"

static void destroy_chunk(Owner *owner) {
    Chunk *chunk = (Chunk *)owner;
    chunk->array.release(&chunk->array);
    free(chunk);
}

void append_array(Column *column, Array *array) {
    Chunk *chunk = NEW(Chunk, 1);
    *chunk = (Chunk){{1, destroy_chunk}, *array, column->rows};
    array->release = NULL;
    column->rows += chunk->array.length;
    PUSH(column->chunks, chunk);
}

void append_new_array(Column *column, Array *array) { append_array(column, array), free(array); }

/* The last that begins at or before the row, since earlier ones may be empty */
Chunk **chunk_at(const Column *column, int64_t row) {
    Chunk **chunk = column->chunks.items;
    for (int64_t count = column->chunks.count; count > 1; count -= count / 2)
        if (chunk[count / 2]->first_row <= row) chunk += count / 2;
    return chunk;
}

Segments segments_of(const Column *column, int64_t start, int64_t rows) {
    Segments segments = {0};
    for (Chunk **chunk = chunk_at(column, start); rows > 0; chunk++) {
        Segment segment = whole(&(*chunk)->array);
        int64_t skipped = start - (*chunk)->first_row, taken = MIN(rows, segment.rows - skipped);
        if (taken > 0) PUSH(segments, (Segment){segment.array, segment.start + skipped, taken});
        start += taken, rows -= taken;
    }
    return segments;
}

Column share_column(const Column *column) {
    Column copy = {.rows = column->rows};
    EACH(chunk, column->chunks) PUSH(copy.chunks, (Chunk *)hold(*chunk));
    return copy;
}

void free_column(Column *column) {
    EACH(chunk, column->chunks) drop(*chunk);
    free(column->chunks.items);
    *column = (Column){0};
}
