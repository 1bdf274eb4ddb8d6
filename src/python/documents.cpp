#include "python/documents.hpp"

#include <fcntl.h>
#include <pybind11/stl.h>

#include "api/arrow/owned.hpp"
#include "api/collection_state.hpp"
#include "cli/views.hpp"
#include "mapfold/arrow.hpp"
#include "mapfold/csv.hpp"
#include "python/errors.hpp"
#include "python/interruptible.hpp"
#include "value/cells.hpp"
#include "value/failure.hpp"

namespace mapfold::python {
namespace {

constexpr const char* kStreamCapsule = "arrow_array_stream";

ArrowArrayStream takeStream(py::handle producer) {
  const py::object capsule = producer.attr("__arrow_c_stream__")();
  auto* stream = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), kStreamCapsule));
  if (stream == nullptr) throw py::error_already_set();
  return std::exchange(*stream, {});
}

HeldDocuments ofStream(py::handle producer, const std::string& name) {
  ArrowArrayStream stream = takeStream(producer);
  return {readArrow(&stream, name)};
}

HeldDocuments ofTables(const std::vector<std::pair<std::string, py::object>>& openers) {
  std::vector<ArrowTable> tables;
  tables.reserve(openers.size());
  for (const auto& [name, opener] : openers) {
    // Workers copy and drop the table without the GIL.
    const std::shared_ptr<py::object> shared(new py::object(opener), [](py::object* last) {
      const py::gil_scoped_acquire held;
      delete last;
    });
    const auto open = [shared, file = name](const ArrowTable::Columns& columns) {
      const py::gil_scoped_acquire held;
      try {
        return callingPython([&] { return takeStream((*shared)(columns)); });
      } catch (...) {
        rethrowAt(file, "");
      }
    };
    tables.push_back({name, open});
  }
  return {readArrow(std::move(tables))};
}

HeldDocuments ofObjects(const py::iterable& objects, const std::string& timezone, const std::string& name) {
  CollectionBuilder builder(name);
  FromPython read{TimeZone(timezone)};
  uint64_t number = 0;
  for (const py::handle object : objects) {
    if (++number % 1024 == 0 && PyErr_CheckSignals() != 0) throw py::error_already_set();
    read.reset();
    try {
      callingPython([&] { builder.add(read(object)); });
    } catch (...) {
      rethrowAt(Place{name, name, number}.toString(), "");
    }
  }
  CollectionData data = dataOf(builder.finish());
  data.exactDates = read.sawExactDate();
  return {collectionOf(std::move(data))};
}

/// Runs `work(options)` as a job.
void reading(const HeldDocuments& documents, uint64_t limit, const std::function<void(const FindOptions&)>& work) {
  Interruptible job;
  job.runApart([&] { work({.limit = limit, .execution = {.stop = job.token()}, .timezone = documents.timezone}); });
}

HeldDocuments inMemory(const HeldDocuments& documents) {
  HeldDocuments kept = documents;
  if (!documents.collection.knownSize())
    reading(documents, 0, [&](const FindOptions& options) { kept.collection = documents.collection.find(options); });
  return kept;
}

py::object streamOf(const HeldDocuments& documents) {
  using Stream = arrow::Owned<ArrowArrayStream>;
  auto stream = std::make_unique<Stream>();
  reading(documents, 0, [&](const FindOptions& options) {
    *stream = Stream(writeArrow(documents.collection, {options.timezone, options.execution}));
  });
  py::object capsule = checked(PyCapsule_New(stream.get(), kStreamCapsule, [](PyObject* last) {
    delete static_cast<Stream*>(PyCapsule_GetPointer(last, kStreamCapsule));
  }));
  static_cast<void>(stream.release());
  return capsule;
}

void writeText(const HeldDocuments& documents, int descriptor, const std::string& name, const std::string& format,
               bool verbatim) {
  const File file(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), name);
  const LineWriter writer = [&](std::string_view text) { file.write(text); };
  reading(documents, 0, [&](const FindOptions& options) {
    if (format == "jsonl") return void(documents.collection.writeLines(writer, options));
    if (format != "json") return void(writeCsv(documents.collection, writer, options, {verbatim, format == "tsv"}));
    documents.collection.writeArray(writer, options);
    writer("\n");
  });
}

py::str tableOf(const HeldDocuments& documents, uint64_t rows, size_t width) {
  std::string text;
  reading(documents, rows, [&](const FindOptions& options) {
    cli::printTable(documents.collection, options, {.terminal = true, .columns = width},
                    [&](std::string_view line) { text += line; });
  });
  return messageOf(text);
}

/// The names, and then the first rows. Rows may be shorter.
std::vector<std::vector<std::string>> cellsOf(const HeldDocuments& documents, uint64_t rows) {
  constexpr int kDepth = 2;
  const TimeZone zone(documents.timezone);
  CellColumns columns(kDepth);
  std::vector<std::vector<std::string>> texts(1);
  const auto addRow = [&](const Document& document) {
    std::vector<std::string>& row = texts.emplace_back();
    for (const Value cell : columns.row(document)) row.push_back(cell.exists() ? printable(cellText(cell, zone)) : "");
  };
  reading(documents, rows, [&](const FindOptions& options) { documents.collection.forEach(addRow, options); });
  for (const std::string& name : columns.names()) texts[0].push_back(printable(name));
  return texts;
}

class DocumentIterator {
 public:
  explicit DocumentIterator(const HeldDocuments& documents)
      : spool_(dataOf(inMemory(documents).collection).spool),
        cursor_(*spool_),
        convert_(TimeZone(documents.timezone)) {}

  py::object next() {
    // To convert a value may run Python, and so let another thread in.
    if (std::exchange(isBusy_, true)) throw py::value_error("the iterator is in use by another thread");
    const std::unique_ptr<bool, void (*)(bool*)> turn(&isBusy_, [](bool* busy) { *busy = false; });
    const Value document = cursor_.next();
    if (!document.exists()) throw py::stop_iteration();
    return convert_(document);
  }

 private:
  std::shared_ptr<const Spool> spool_;
  Spool::Cursor cursor_;
  ToPython convert_;
  bool isBusy_ = false;
};

}  // namespace

void addDocumentsClass(py::module_& module) {
  py::class_<DocumentIterator>(module, "DocumentIterator")
      .def("__iter__", [](py::object self) { return self; })
      .def("__next__", &DocumentIterator::next);
  py::class_<HeldDocuments>(module, "Documents")
      .def_static("of_objects", ofObjects)
      .def_static("of_stream", ofStream)
      .def_static("of_tables", ofTables)
      .def("in_memory", inMemory)
      .def("__len__", [](const HeldDocuments& documents) { return inMemory(documents).collection.knownSize(); })
      .def("__iter__", [](const HeldDocuments& documents) { return std::make_unique<DocumentIterator>(documents); })
      .def("stream", streamOf)
      .def("write", writeText)
      .def("table", tableOf)
      .def("cells", cellsOf);
}

}  // namespace mapfold::python
