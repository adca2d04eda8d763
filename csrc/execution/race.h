/* One slice of long rows on the GPU and the host at once.
 *
 * The GPU starts on all but the longest rows, and ends the short ones first. Meanwhile the worker's
 * own thread goes through every row from the longest down, and skips those that the GPU has ended.
 * So they meet wherever their speeds have it, and whatever the GPU could not do, the host has done.
 */
#pragma once

#include "execution/attempt.h"

SliceResult race(Worker *worker, const Slice *slice, int *error);
