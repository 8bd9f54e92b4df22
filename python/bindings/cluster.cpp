// A fit on several machines, over a network that Python provides.
#include <algorithm>

#include "convert.h"

namespace rankfold::python {
namespace {

class PythonNetwork final : public Network {
 public:
  explicit PythonNetwork(py::handle link)
      : link_(link),
        members_(link.attr("members").cast<int>()),
        member_(link.attr("member").cast<int>()) {}

  int members() const override { return members_; }
  int member() const override { return member_; }

  void send(int to, std::span<const std::byte> bytes) override {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(bytes.data());
    Array<std::uint8_t> copy(bytes.size());
    std::copy_n(first, bytes.size(), copy.begin());
    const py::gil_scoped_acquire gil;
    link_.attr("send")(to, hand_over(std::move(copy)));
  }

  void receive(int from, std::span<std::byte> bytes) override {
    const py::gil_scoped_acquire gil;
    const auto message = link_.attr("receive")(from).cast<Vector<std::uint8_t>>();
    if (message.size() != std::ssize(bytes))
      throw std::runtime_error("the workers disagree: do they all have the same rankfold?");
    std::ranges::copy(std::as_bytes(borrow(message)), bytes.begin());
  }

 private:
  py::handle link_;
  int members_;
  int member_;
};

auto coded_rows(const GivenColumns& given, std::optional<int> threads) {
  const Columns columns = borrow(given);
  auto [users, items] =
      run(threads, [&](const Execution& execution) { return code_rows(columns, execution); });
  const auto handed = [](CodedIds& coded) {
    return std::tuple(coded.ids, hand_over(std::move(coded.positions)),
                      hand_over(std::move(coded.counts)));
  };
  return std::pair(handed(users), handed(items));
}

IdMap ids_of_both(const IdMap& first, const IdMap& second, std::optional<int> threads) {
  return run(threads, [&](const Execution& execution) { return join(first, second, execution); });
}

py::list dealt(const GivenColumns& given, const Vector<Index>& users, const Vector<Index>& items,
               const Vector<std::int64_t>& bounds) {
  const Columns rows = borrow(given);
  const Translation translation{borrow(users), borrow(items)};
  const std::span cuts = borrow(bounds);
  py::list hands;
  for (CodedRows& hand :
       run({}, [&](const Execution& how) { return deal(rows, translation, cuts, how); })) {
    hands.append(py::make_tuple(hand_over(std::move(hand.users)), hand_over(std::move(hand.items)),
                                hand_over(std::move(hand.ratings)),
                                hand_over(std::move(hand.times)),
                                hand_over(std::move(hand.weights))));
  }
  return hands;
}

auto share_of(const IdMap& users, const IdMap& items, const GivenColumns& given,
              Duplicates duplicates, std::optional<int> threads) {
  const Columns rows = borrow(given);
  BuildResult built = run(threads, [&](const Execution& execution) {
    return build_share(users, items, rows, duplicates, execution);
  });
  return std::pair(std::move(built.ratings), built.merged);
}

Model train_share(const Ratings& share, const Options& options, py::handle link,
                  const Ratings* validation, const std::function<void(const Epoch&)>& on_epoch,
                  std::optional<int> threads) {
  PythonNetwork network(link);
  return run(threads, [&](const Execution& execution) {
    return fit_share(share, options.any, network, FitContext{execution, validation, on_epoch});
  });
}

}  // namespace

void bind_cluster(py::module_& module) {
  module.def("code_rows", coded_rows);
  module.def("join", ids_of_both);
  module.def("deal", dealt);
  module.def("build_share", share_of);
  module.def("fit_share", train_share);
}

}  // namespace rankfold::python
