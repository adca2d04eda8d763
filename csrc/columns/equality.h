/* Whether two arrays hold the same rows, to the bit. It may say no wrongly, but never yes. */
#pragma once

#include "columns/arrow.h"

bool same_rows(const Node *node, Segment a, Segment b);
