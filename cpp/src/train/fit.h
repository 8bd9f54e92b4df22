// What every fit starts from.
#pragma once

#include "rankfold/train.h"
#include "solve/summary.h"

namespace rankfold {

/// All of a model but its parameters and its history.
Model rating_model(const Ratings& train, const Summary& summary, const AnyOptions& options,
                   bool clip);
Model event_model(const Ratings& train, const Summary& summary, const AnyOptions& options);

/// Baseline's model; or, if the ratings are events, a model of events with no parameters.
Model biases_alone(const Ratings& train, bool clip, const Execution& execution);

/// A given start is as large as the model, and of no more use.
AnyOptions without_start(AnyOptions options);

}  // namespace rankfold
