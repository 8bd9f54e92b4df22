// What the trainers that read the items' content share.
#pragma once

#include "rankfold/train.h"
#include "support/team.h"

namespace rankfold {

ContentLevel text_level_of(const Content& content, const TextOptions& options, std::uint64_t seed,
                           const Team& team);

void require_overlap(const Ratings& train, const Content& content, const Execution& execution);

}  // namespace rankfold
