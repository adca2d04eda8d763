/* A column: arrays one after the other, each of which several columns may share. */
#pragma once

#include "columns/arrow.h"

/* An array that several may hold */
typedef struct {
    Owner owner;
    Array array;
    int64_t first_row; /* within its column */
} Chunk;

typedef struct {
    LIST(Chunk *) chunks;
    int64_t rows;
} Column;

void append_array(Column *column, Array *array);     /* it moves the array out */
void append_new_array(Column *column, Array *array); /* and this frees its shell too */
Chunk **chunk_at(const Column *column, int64_t row);
Segments segments_of(const Column *column, int64_t start, int64_t rows);
Column share_column(const Column *column);
void free_column(Column *column);
