#pragma once

// Image files and what prepares them for a model. Link `weft::vision`.

#include "weft/vision/image.h"
#include "weft/vision/image_folder.h"
#include "weft/vision/transforms.h"
