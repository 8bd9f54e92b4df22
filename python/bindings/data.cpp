#include <pybind11/native_enum.h>

#include "convert.h"

namespace rankfold::python {
namespace {

template <auto member>
py::array matrix_array(py::handle self) {
  return view(self.cast<const Ratings&>().by_user.*member, self);
}

// Binds split(ratings, arguments..., execution) as a function that returns (train, test).
template <auto split, class... Arguments>
auto splitter() {
  return [](const Ratings& ratings, Arguments... arguments) {
    Split parts = run(
        {}, [&](const Execution& execution) { return split(ratings, arguments..., execution); });
    return std::pair(std::move(parts.train), std::move(parts.test));
  };
}

auto build(const GivenColumns& given, Duplicates duplicates, std::optional<int> threads) {
  const Columns columns = borrow(given);
  BuildResult built = run(threads, [&](const Execution& execution) {
    return build_ratings(columns, duplicates, execution);
  });
  return std::tuple(std::move(built.ratings), built.unrated, built.merged);
}

void code_into(TextCoder& coder, const Ids& batch, Vector<Index> codes) {
  const auto text = std::get<PackedText>(borrow(batch));
  const std::span out(codes.mutable_data(), static_cast<std::size_t>(codes.size()));
  const py::gil_scoped_release released;
  coder.code(text, out);
}

// An array of Python's own strings, as Arrow would hold them. None if one is anything else.
py::object pack_strings(const py::array& objects) {
  const auto cells = objects.unchecked<PyObject*, 1>();
  Array<std::int64_t> offsets(cells.size() + 1);
  Array<std::uint8_t> bytes;
  offsets[0] = 0;
  for (py::ssize_t row = 0; row < cells.size(); ++row) {
    py::ssize_t size = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(cells(row), &size);
    if (text == nullptr) {
      PyErr_Clear();
      return py::none();
    }
    offsets[row + 1] = offsets[row] + size;
    if (offsets[row + 1] > std::ssize(bytes)) bytes.resize(2 * offsets[row + 1] + cells.size());
    std::copy_n(text, size, bytes.begin() + offsets[row]);
  }
  return py::make_tuple(hand_over(std::move(offsets)), hand_over(std::move(bytes)));
}

// Offsets and bytes, as in a PackedText.
template <class Owner>
auto texts_of(const Owner& owner) {
  Array<std::int64_t> offsets{0};
  Array<std::uint8_t> bytes;
  for (const std::string_view text : owner.texts()) {
    bytes.insert(bytes.end(), text.begin(), text.end());
    offsets.push_back(std::ssize(bytes));
  }
  return std::pair(hand_over(std::move(offsets)), hand_over(std::move(bytes)));
}

py::tuple state_of_ids(const py::object& self) {
  const auto& ids = self.cast<const IdMap&>();
  const auto [offsets, bytes] = texts_of(ids);
  return py::make_tuple(view(ids.integers(), self), py::make_tuple(offsets, bytes, false),
                        ids.given_as_text());
}

IdMap ids_of_state(const py::tuple& state) {
  const auto [integers, text, given_as_text] =
      state.cast<std::tuple<Vector<std::int64_t>, Ids, bool>>();
  const auto packed = std::get<PackedText>(borrow(text));
  std::vector<std::string_view> texts(packed.size());
  for (std::size_t k = 0; k < texts.size(); ++k) texts[k] = packed[k];
  return {borrow(integers), texts, given_as_text};
}

py::array positions_of(const IdMap& ids, const IdMap& others) {
  Array<Index> positions;
  for (const std::int64_t id : others.integers()) positions.push_back(ids.find(id));
  for (const std::string_view id : others.texts()) positions.push_back(ids.find(id));
  return hand_over(std::move(positions));
}

std::int64_t leaked(const Ratings& train, const Ratings& test, std::optional<int> threads) {
  return run(threads,
             [&](const Execution& execution) { return count_leaked(train, test, execution); });
}

Content of_words(const Ids& items, const Vector<std::int64_t>& offsets, const Ids& words,
                 std::optional<int> threads) {
  const IdColumn item_ids = borrow(items);
  const std::span starts = borrow(offsets);
  const IdColumn word_ids = borrow(words);
  return run(threads, [&](const Execution& execution) {
    return content_of_words(item_ids, starts, word_ids, execution);
  });
}

Content of_vectors(const Ids& items, const Vector<float>& matrix, std::optional<int> threads) {
  const IdColumn ids = borrow(items);
  const std::span values = borrow(matrix);
  const auto width = static_cast<int>(std::min<py::ssize_t>(matrix.shape(1), 1 << 30));
  return run(threads, [&](const Execution& execution) {
    return content_of_vectors(ids, values, width, execution);
  });
}

py::array positions_of_column(const IdMap& ids, const Ids& others) {
  const IdColumn column = borrow(others);
  Array<Index> positions(length(column));
  ids.find(column, 0, positions);
  return hand_over(std::move(positions));
}

}  // namespace

void bind_data(py::module_& module) {
  py::native_enum<Duplicates>(module, "Duplicates", "enum.Enum")
      .value("default", Duplicates::kDefault)
      .value("latest", Duplicates::kLatest)
      .value("mean", Duplicates::kMean)
      .value("sum", Duplicates::kSum)
      .value("error", Duplicates::kError)
      .finalize();

  py::class_<IdMap>(module, "IdMap")
      .def(py::pickle(&state_of_ids, &ids_of_state))
      .def("__reduce__", reduce)
      .def("__len__", &IdMap::size)
      .def("find", positions_of)
      .def("find", positions_of_column)
      .def_property_readonly("given_as_text", &IdMap::given_as_text)
      .def_property_readonly(
          "integers",
          [](py::handle self) { return view(self.cast<const IdMap&>().integers(), self); })
      .def_property_readonly("texts", [](const IdMap& ids) {
        return std::vector(ids.texts().begin(), ids.texts().end());
      });

  py::class_<TextCoder>(module, "TextCoder")
      .def(py::init())
      .def("code", code_into)
      .def("texts", texts_of<TextCoder>);

  picklable_class<Ratings, ratings_from_bytes>(module, "Ratings")
      .def("__len__", &Ratings::size)
      .def_readonly("users", &Ratings::users)
      .def_readonly("items", &Ratings::items)
      .def_readonly("duplicates", &Ratings::duplicates)
      .def_readonly("are_events", &Ratings::are_events)
      .def_property_readonly("offsets", matrix_array<&SparseMatrix::offsets>)
      .def_property_readonly("indices", matrix_array<&SparseMatrix::indices>)
      .def_property_readonly("values", matrix_array<&SparseMatrix::values>)
      .def_property_readonly("weights", matrix_array<&SparseMatrix::weights>)
      .def_property_readonly(
          "times", [](py::handle self) { return view(self.cast<const Ratings&>().times, self); });

  py::class_<Content>(module, "Content")
      .def_readonly("items", &Content::items)
      .def_property_readonly("size", [](const Content& content) { return content.values.size(); });

  module.def("content_of_words", of_words);
  module.def("content_of_vectors", of_vectors);
  module.def("build_ratings", build);
  module.def("pack_strings", pack_strings);
  module.def("count_leaked", leaked);
  module.def("split_by_user", splitter<split_by_user, TestSize, std::uint64_t>());
  module.def("split_by_item", splitter<split_by_item, TestSize, std::uint64_t>());
  module.def("split_random", splitter<split_random, TestSize, std::uint64_t>());
  module.def("split_fold", splitter<split_fold, std::int64_t, std::int64_t, std::uint64_t>());
  module.def("split_by_time", splitter<split_by_time, TestSize>());
  module.def("split_latest", splitter<split_latest, TestSize>());
}

}  // namespace rankfold::python
