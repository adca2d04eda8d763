/* Choosing the GPU or the host for each slice, and going on without a GPU that has failed.
 *
 * Where both may serve, the choice compares two estimates for one worker. On the host a slice takes
 * its size at the kernel's measured pace. On the GPU it takes a launch, its share of the link,
 * and its longest row at the pace of one slow thread.
 */
#pragma once

#include "execution/slice.h"

SliceResult run_slice(Worker *worker, const Slice *slice, bool on_host);
