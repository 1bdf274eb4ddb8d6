#include <dlfcn.h>
#include <pybind11/stl.h>

#include <variant>

#include "api/collection_state.hpp"
#include "cli/cluster_commands.hpp"
#include "cli/console.hpp"
#include "cli/option_spelling.hpp"
#include "engine/exec/resources.hpp"
#include "mapfold/version.hpp"
#include "python/callables.hpp"
#include "python/documents.hpp"
#include "python/errors.hpp"
#include "python/interruptible.hpp"

std::vector<mapfold::cli::Command (*)()> mapfold::cli::commandMakers() {
  return {runCommand, findCommand, joinCommand, aggregateCommand};
}

namespace mapfold::python {
namespace {

using namespace py::literals;

/// By the word that stands for it in a command.
using Inputs = std::map<std::string, std::variant<HeldDocuments, std::vector<std::string>>>;

/// Python loads a module privately, but a plug-in calls the library in this one.
void showLibraryToPlugins() {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(showLibraryToPlugins), &self);
  ::dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

/// One command, run for Python.
class Call final : public cli::Host {
 public:
  Call(Inputs inputs, Callables& callables, py::handle writeLog, py::handle showStatus)
      : inputs_(std::move(inputs)), callables_(callables), log_(writeLog), showStatus_(showStatus) {}

  void run(cli::Call call) {
    if (call.flags.has("--load")) showLibraryToPlugins();
    const auto work = [&] {
      std::optional<cli::ProgressBar> bar;
      if (!showStatus_.is_none()) bar_ = &bar.emplace([this](std::string_view line) { show(line); });
      cli::Session session(std::move(call.flags), job_.token(), this);
      if (session.read() != ReadOptions() &&
          std::ranges::all_of(inputs_, [](const auto& input) { return input.second.index() == 0; })) {
        throw Error::usage("no input is a file of JSON, CSV or text, so leave out the options for reading those");
      }
      if (!callables_.empty()) callables_.limitMemory(memoryToUse(session.execution().memory));
      call.run(session);
    };
    callables_.empty() ? job_.runApart(work) : job_.runHere(work);
  }

  Collection open(const Database& database, const std::vector<std::string>& words, ReadOptions read) override {
    const auto& input = inputs_.at(words.at(0));
    const auto* held = std::get_if<HeldDocuments>(&input);
    CollectionData data = dataOf(held != nullptr ? held->collection : database.open(std::get<1>(input), read));
    if (data.name.empty()) data.database = database.folder();
    data.exactDates = data.exactDates || !callables_.empty();
    return collectionOf(std::move(data));
  }

  void addFunctors(Registry& registry) override { callables_.addTo(registry); }

  void report(const Progress& progress) override {
    if (bar_ != nullptr) bar_->update(progress);
    job_.poll();
  }

  void log(std::string_view line) override {
    const py::gil_scoped_acquire held;
    callingPython([&] { log_(cli::printableLines(line)); });
  }

  void take(const Response& given) override { response = given; }
  void takePlan(const std::string& given) override { plan = given; }

  Response response;
  std::optional<std::string> plan;

 private:
  void show(std::string_view line) {
    const py::gil_scoped_acquire held;
    try {
      showStatus_(line);
    } catch (py::error_already_set& error) {
      error.discard_as_unraisable("mapfold's progress bar");
    }
  }

  const Inputs inputs_;
  Callables& callables_;
  py::handle log_;
  py::handle showStatus_;
  Interruptible job_;
  cli::ProgressBar* bar_ = nullptr;
};

py::object runWords(std::vector<std::string> words, Inputs inputs, std::vector<Callables::Entry> functions,
                    const std::string& timezone, py::handle writeLog, py::handle showStatus) {
  Callables callables(std::move(functions), TimeZone(timezone));
  Call call(std::move(inputs), callables, writeLog, showStatus);
  call.run(cli::parseCall(std::move(words)).value());
  if (call.plan) return messageOf(*call.plan);
  const Response& response = call.response;
  const Counts& counts = response.counts;
  return py::make_tuple(HeldDocuments{response.results, timezone},
                        py::dict("input"_a = counts.input, "emit"_a = counts.emit, "reduce"_a = counts.reduce,
                                 "output"_a = counts.output, "skipped"_a = response.skipped.count),
                        response.counters);
}

/// Those of a command, or of a later step ("then"), that are not about the screen or another engine.
std::vector<cli::Option> optionsOf(const std::string& name) {
  const auto others =
      cli::combined({cli::formatOptions(), cli::followOptions(), cli::engineOptions(), {{"--full-response", "", ""}}});
  std::vector<cli::Option> options = name == "then"
                                         ? cli::combined({cli::stepOptions(), cli::scopeOptions(), cli::outOptions()})
                                         : cli::commandNamed(name).options;
  std::erase_if(options, [&](const cli::Option& each) {
    return each.positional() || std::ranges::count(others, each.name, &cli::Option::name) != 0;
  });
  for (cli::Option& each : options) each.required = each.required && name != "then";
  return options;
}

}  // namespace
}  // namespace mapfold::python

PYBIND11_MODULE(_native, module) {
  using namespace mapfold;
  using namespace mapfold::python;
  nameOptionsAsKeywords();
  importDates();
  addErrorClass(module);
  addDocumentsClass(module);
  py::class_<cli::Option>(module, "Option")
      .def_readonly("name", &cli::Option::name)
      .def_readonly("value", &cli::Option::value)
      .def_readonly("help", &cli::Option::help)
      .def_readonly("choices", &cli::Option::choices)
      .def_readonly("required", &cli::Option::required)
      .def_readonly("repeatable", &cli::Option::repeatable);
  module.attr("version") = MAPFOLD_VERSION;
  module.def("options", optionsOf);
  module.def("run", runWords);
  module.def("json", [](py::handle object, const std::string& zone) { return optionText(object, TimeZone(zone)); });
  module.def("did_you_mean",
             [](const std::string& name, const std::vector<std::string>& known) { return didYouMean(name, known); });
}
