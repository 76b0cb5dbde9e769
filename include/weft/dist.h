#pragma once

// Training on several processes, GPUs and machines. Link `weft::dist`.

#include "weft/dist/collectives.h"
#include "weft/dist/data_parallel.h"
#include "weft/dist/process_group.h"
