// A model of every kind, and every question that one can be asked.
#pragma once

#include <functional>
#include <vector>

#include "rankfold/rankfold.h"

namespace testing {

/// Users [first, end) each rate every third item.
rankfold::Ratings ratings_by(int first, int end, int items = 30);

/// Items [first, end) have two words each.
rankfold::Content texts_of(int first, int end);

/// With texts and features for those that read them.
std::vector<rankfold::Model> every_model(int users = 12, int items = 30, int threads = 1);

using Question = std::function<rankfold::Array<float>()>;

/// Those that apply to this model, which must outlive them.
std::vector<Question> questions(const rankfold::Model& model, int threads = 1);

/// To all of them, end to end.
std::vector<float> answers(const rankfold::Model& model, int threads = 1);

}  // namespace testing
