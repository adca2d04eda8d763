/* Lists as a kernel writes them, to Arrow arrays. `ir/columns.py` describes their records. */
#pragma once

#include "jobs/outputs.h"

void unpack_lists(Job *job, Output *output, const Node *node, Array *array, const int64_t *cells,
                  const int64_t *items);
