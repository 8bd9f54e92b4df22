// A fit on several members, which here are threads.
#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <vector>

#include "check.h"
#include "every_model.h"
#include "rankfold/rankfold.h"

namespace {

using namespace rankfold;
using namespace testing;

struct Mail {
  std::mutex mutex;
  std::condition_variable arrived;
  std::map<std::pair<int, int>, std::deque<std::vector<std::byte>>> boxes;
};

class ThreadNetwork final : public Network {
 public:
  ThreadNetwork(Mail& mail, int members, int member)
      : mail_(mail), members_(members), member_(member) {}

  int members() const override { return members_; }
  int member() const override { return member_; }

  void send(int to, std::span<const std::byte> bytes) override {
    const std::lock_guard lock(mail_.mutex);
    mail_.boxes[{member_, to}].emplace_back(bytes.begin(), bytes.end());
    mail_.arrived.notify_all();
  }

  void receive(int from, std::span<std::byte> bytes) override {
    std::unique_lock lock(mail_.mutex);
    auto& box = mail_.boxes[{from, member_}];
    mail_.arrived.wait(lock, [&] { return !box.empty(); });
    CHECK(box.front().size() == bytes.size());
    std::ranges::copy(box.front(), bytes.begin());
    box.pop_front();
  }

 private:
  Mail& mail_;
  int members_;
  int member_;
};

Ratings users_between(const Ratings& all, Index first, Index end) {
  std::vector<Index> users;
  for (Index user = first; user < end; ++user)
    users.insert(users.end(), all.by_user.length(user), user);
  const std::int64_t start = all.by_user.offsets[first];
  const Columns rows{.users = {},
                     .items = {},
                     .ratings = all.by_user.values.subspan(start, users.size()),
                     .user_codes = users,
                     .item_codes = all.by_user.indices.subspan(start, users.size())};
  return build_share(all.users, all.items, rows).ratings;
}

using UserRanges = std::vector<std::pair<Index, Index>>;

std::vector<Model> fit_in_shares(const Ratings& all, const AnyOptions& options,
                                 const UserRanges& shares) {
  Mail mail;
  std::vector<std::future<Model>> fits(shares.size());
  for (int member = 0; member < std::ssize(shares); ++member) {
    fits[member] = std::async(std::launch::async, [&, member] {
      ThreadNetwork network(mail, static_cast<int>(shares.size()), member);
      const Ratings share = users_between(all, shares[member].first, shares[member].second);
      return fit_share(share, options, network);
    });
  }
  std::vector<Model> models(fits.size());
  std::ranges::transform(fits, models.begin(), [](auto& each) { return each.get(); });
  return models;
}

TEST(every_member_gets_the_model_of_one_machine) {
  const Ratings all = ratings_by(0, 40);
  const auto check_with = [&](auto options, double tolerance) {
    options.rank = 5;
    const Array<float> expected = predict(fit(all, options), all);
    const auto models = fit_in_shares(all, options, {{0, 9}, {9, 9}, {9, 30}, {30, 40}});
    for (const Model& model : models) {
      CHECK(!model.ratings);
      CHECK(to_bytes(model) == to_bytes(models[0]));
    }
    const Array<float> found = predict(models[0], all);
    for (std::size_t k = 0; k < found.size(); ++k) CHECK_NEAR(found[k], expected[k], tolerance);
  };
  check_with(AlsOptions(), 1e-3);
  check_with(ImplicitAlsOptions(), 1e-3);
  check_with(SgdOptions(), 0.1);
}

TEST(shares_out_of_order_and_other_models_are_refused) {
  const Ratings all = ratings_by(0, 40);
  CHECK(throws<std::invalid_argument>(
      "must follow", [&] { fit_in_shares(all, AlsOptions(), {{20, 40}, {0, 20}}); }));
  CHECK(throws<std::invalid_argument>(
      "svdpp cannot", [&] { fit_in_shares(all, SvdppOptions(), {{0, 20}, {20, 40}}); }));
}

}  // namespace
