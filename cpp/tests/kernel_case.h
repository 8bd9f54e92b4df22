// Runs a test on every instruction set that this processor has, at many ranks.
#pragma once

#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "check.h"
#include "kernels/kernels.h"
#include "rankfold/array.h"
#include "rankfold/execution.h"

namespace rankfold::kernels {
extern const Table sixteen_lanes;
}

namespace testing {

using namespace rankfold;
using namespace rankfold::kernels;
using Row = std::vector<double>;

constexpr int kUsers = 8;
constexpr int kItems = 11;  // The last is the blank.
constexpr double kTolerance = 2e-5;

inline double dot(const Row& a, const Row& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

inline void add_scaled(Row& total, double scale, const Row& x) {
  for (std::size_t k = 0; k < x.size(); ++k) total[k] += scale * x[k];
}

/// Random factors and biases, as floats for the kernels and as doubles for the formulas.
struct Sample {
  int stride;
  Array<float> factors;
  Array<float> biases;
  std::vector<Row> rows;

  Rows view() const { return {factors.data(), biases.data()}; }

  void check_equals(const std::vector<Row>& expected) const {
    for (std::size_t row = 0; row < expected.size(); ++row) {
      for (int k = 0; k < stride; ++k) {
        const double wanted = k < std::ssize(expected[row]) ? expected[row][k] : 0;
        CHECK_NEAR(factors[row * stride + k], wanted, kTolerance);
      }
    }
  }
};

struct Case {
  const Table& table;
  int rank;
  int stride;
  std::mt19937 random{static_cast<unsigned>(rank)};

  float draw(float low, float high) { return std::uniform_real_distribution(low, high)(random); }
  int pick(int count) { return static_cast<int>(random() % count); }

  Sample parameters(int count, bool last_is_blank = false) {
    Sample made{stride, Array<float>(std::size_t{1} * count * stride, 0), Array<float>(count, 0),
                std::vector(count, Row(rank))};
    const float size = 1 / std::sqrt(static_cast<float>(rank));
    for (int row = 0; row < count - last_is_blank; ++row) {
      made.biases[row] = draw(-1, 1);
      for (int k = 0; k < rank; ++k)
        made.rows[row][k] = made.factors[row * stride + k] = draw(-size, size);
    }
    return made;
  }
};

inline void for_each_case(void (*test)(Case)) {
  std::map<std::string_view, const Table*> tables{{"sixteen lanes", &sixteen_lanes}};
  for (const auto name : instruction_sets()) tables[name] = &table_of(name);
  for (const auto& [name, table] : tables) {
    for (const int rank :
         {1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17, 32, 40, 48, 50, 64, 80, 96, 112, 128, 200, 256}) {
      // A stride from a narrower instruction set must work too.
      for (const int unit : {4, rank <= 8 ? 4 : table->lanes}) {
        try {
          test({*table, rank, (rank + unit - 1) / unit * unit});
        } catch (const std::runtime_error& error) {
          throw std::runtime_error(message(name, ", rank ", rank, ", ", error.what()));
        }
      }
    }
  }
}

}  // namespace testing
