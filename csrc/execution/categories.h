/* A function of one Categorical or Enum runs once for each category that occurs, null included. */
#pragma once

#include "columns/column.h"
#include "jobs/job.h"

Column run_categories(Job *job, const Column *codes);
