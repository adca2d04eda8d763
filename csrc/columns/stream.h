/* Passing columns to and from Python, as Arrow streams. */
#pragma once

#include "columns/column.h"

typedef struct ArrowArrayStream Stream;

bool read_stream(Stream *stream, Column *column);
void write_stream(Column column, const Schema *schema, Stream *to);
