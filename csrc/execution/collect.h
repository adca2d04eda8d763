/* Moving what a kernel wrote from its working memory to the result. */
#pragma once

#include "execution/workspace.h"

int collect(Attempt *attempt);
int download(Attempt *attempt, void *to, int64_t from, int64_t size);
bool heaps_are_small(const Attempt *attempt);
