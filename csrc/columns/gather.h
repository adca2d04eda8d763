/* New arrays of the result's dtype: from chosen rows of others, or of nulls. */
#pragma once

#include "columns/column.h"

#define PICK(source, row) ((int64_t)(source) << 40 | (row))

Array *gather(const Node *node, const Column *sources, const int64_t *picks, int64_t count);
Array *null_array(const Node *node, int64_t rows);
