/* Choosing the GPU or the host for each piece, and going on without a GPU that has failed.
 *
 * Where both may serve, the choice compares two estimates for one worker. On the host a piece takes
 * its weight at the kernel's measured pace. On the GPU it takes a launch, its share of the link,
 * and its longest row at the pace of one slow thread.
 */
#pragma once

#include "execution/slice.h"

Ending run_piece(Worker *worker, const Piece *piece, bool on_host);
