/* Choosing the GPU, the host or both, and going on without a GPU that has failed.
 *
 * Where both may serve, the choice compares two estimates for one worker. On the host a slice takes
 * its size at the kernel's measured pace. On the GPU it takes a launch, its share of the link,
 * and its longest row at the pace of one slow thread.
 */
#pragma once

#include "execution/attempt.h"

bool has_long_rows(const Batch *batch);
void settle_engine(Batch *batch, double bytes);
bool long_rows_suit_gpu(const Batch *batch, int64_t threads);
int64_t bytes_for_long_rows(const Batch *batch);
SliceResult run_slice(Worker *worker, const Slice *slice, bool on_host);
