// The whole public API.
#pragma once

#include "rankfold/cluster.h"    // IWYU pragma: export
#include "rankfold/content.h"    // IWYU pragma: export
#include "rankfold/errors.h"     // IWYU pragma: export
#include "rankfold/execution.h"  // IWYU pragma: export
#include "rankfold/file.h"       // IWYU pragma: export
#include "rankfold/ids.h"        // IWYU pragma: export
#include "rankfold/model.h"      // IWYU pragma: export
#include "rankfold/options.h"    // IWYU pragma: export
#include "rankfold/ratings.h"    // IWYU pragma: export
#include "rankfold/recommend.h"  // IWYU pragma: export
#include "rankfold/split.h"      // IWYU pragma: export
#include "rankfold/train.h"      // IWYU pragma: export
#include "rankfold/update.h"     // IWYU pragma: export
