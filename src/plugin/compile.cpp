#include "plugin/compile.hpp"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/interrupt.hpp"
#include "base/process.hpp"
#include "base/scratch_folder.hpp"
#include "base/text.hpp"
#include "mapfold/plugin.hpp"
#include "plugin/headers.hpp"
#include "plugin/prune.hpp"

/// The cache holds:
///
///     include-HASH/mapfold/    this version's headers
///     RECIPE.inputs            each file that the last such compilation read, with NUL between them
///     RECIPE-CONTENT.so        the result of that recipe on that content of the files
///
/// A recipe is the command and the source's text. All of them appear by renaming, so readers need no lock.
/// Their times say when they were last used, and each compilation prunes by those.
namespace mapfold {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Words wordsOf(std::string_view text, char separator) {
  Words words;
  for (const std::string_view word : split(text, separator)) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

/// 64 bits guard against chance, which is enough: nobody else can write to the cache.
std::string digest(std::string_view bytes) {
  const size_t hash = std::hash<std::string_view>()(bytes);
  return toHex({reinterpret_cast<const char*>(&hash), sizeof hash});
}

std::string digestOfFiles(const Words& files) {
  std::string digests;
  for (const std::string& file : files) digests += concat(file, '\0', digest(readWholeFile(file)));
  return digest(digests);
}

bool isFile(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

fs::path defaultCache() {
  if (const fs::path home = variable("XDG_CACHE_HOME"); home.is_absolute()) return home / "mapfold/plugins";
  if (const fs::path home = variable("HOME"); home.is_absolute()) return home / ".cache/mapfold/plugins";
  throw Error("compiled functors need a cache folder: set HOME or XDG_CACHE_HOME");
}

constexpr std::string_view kPurpose = " for compiled functors (XDG_CACHE_HOME moves it)";

/// What lies in the cache is run, so whoever can write there can act as this user.
fs::path openCache(const fs::path& chosen) {
  const fs::path folder = chosen.empty() ? defaultCache() : fs::absolute(chosen);
  if (!makePrivateFolder(folder, kPurpose)) {
    throw Error(concat("other users can write to ", folder.string(),
                       ", so its compiled functors are not safe to run: remove it, or set XDG_CACHE_HOME"));
  }
  return fs::canonical(folder);
}

void publish(const fs::path& made, const fs::path& target) {
  File::open(made, O_RDONLY).sync();
  if (::rename(made.c_str(), target.c_str()) != 0) throw systemError("create " + target.string());
}

void publishText(const ScratchFolder& workshop, std::string_view text, const fs::path& target) {
  File::open(workshop.path() / "text", O_WRONLY | O_CREAT | O_EXCL, 0600).write(text);
  publish(workshop.path() / "text", target);
}

/// The files in the make rules that `-M` prints.
Words prerequisites(std::string_view rules) {
  Words files(1);
  for (size_t at = 0; at < rules.size(); ++at) {
    const std::string_view pair = rules.substr(at, 2);
    if (pair == "\\ " || pair == "\\\t" || pair == "\\#" || pair == "$$") {
      files.back() += rules[++at];
    } else if (pair == "\\\n" || isJsonSpace(rules[at])) {
      files.emplace_back();
    } else {
      files.back() += rules[at];
    }
  }
  std::erase_if(files, [](const std::string& file) { return file.empty() || file == "plugin:"; });
  return files;
}

class Compilation {
 public:
  Compilation(const fs::path& source, const PluginOptions& options)
      : source_(source),
        execution_(options.execution),
        interrupt_(execution_),
        cache_(openCache(options.cache)),
        include_(cache_ / "include-" MAPFOLD_VERSION "-" MAPFOLD_HEADERS_HASH),
        command_(options.compiler.empty() ? wordsOf(variable("CXX"), ' ') : options.compiler),
        flags_(options.flags.empty() ? wordsOf(variable("CXXFLAGS"), ' ') : options.flags) {
    if (command_.empty()) command_ = {"c++"};
    // A functor that forgets its `return` would give garbage. Hidden names keep two plug-ins' types apart.
    command_.insert(command_.end(),
                    {"-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-Werror=return-type", "-I", include_,
                     source_.starts_with('-') || source_.starts_with('@') ? "./" + source_ : source_});
    command_.insert(command_.end(), flags_.begin(), flags_.end());
    utsname system{};
    ::uname(&system);
    recipe_ = cache_ / digest(concat(joined(command_, {"\0", 1}), '\0', system.machine, '\0', variable("CPATH"), '\0',
                                     variable("CPLUS_INCLUDE_PATH"), '\0', readWholeFile(source)));
  }

  std::optional<fs::path> cached() const {
    markUsed(include_);
    markUsed(recipe_ + ".inputs");
    if (!isFile(recipe_ + ".inputs")) return std::nullopt;
    const Words inputs = wordsOf(readWholeFile(recipe_ + ".inputs"), '\0');
    if (!std::ranges::all_of(inputs, isFile)) return std::nullopt;
    const fs::path built = resultFor(inputs);
    markUsed(built);
    return isFile(built) ? std::optional(built) : std::nullopt;
  }

  fs::path build() const {
    const ScratchFolder workshop(cache_);
    makePrivateFolder(include_ / "mapfold" / "detail", kPurpose);
    for (const auto& [name, text] : publicHeaders()) {
      if (!isFile(include_ / "mapfold" / name)) publishText(workshop, text, include_ / "mapfold" / name);
    }
    Words inputs = prerequisites(run({"-M", "-MT", "plugin"}).output);
    std::ranges::copy_if(flags_, std::back_inserter(inputs), isFile);  // archives and object files
    fs::path built = resultFor(inputs);

    const std::string warnings = run({"-shared", "-o", workshop.path() / "plugin.so"}).errors;
    if (!warnings.empty() && execution_.log) execution_.log(warnings);
    if (resultFor(inputs) != built) {
      throw Error(concat(source_, " or a file that it includes changed while it was compiled: run the job again"));
    }
    publish(workshop.path() / "plugin.so", built);
    publishText(workshop, joined(inputs, {"\0", 1}), recipe_ + ".inputs");
    pruneCache(cache_);
    return built;
  }

 private:
  fs::path resultFor(const Words& inputs) const { return concat(recipe_, '-', digestOfFiles(inputs), ".so"); }

  Finished run(const Words& step) const {
    Launch launch{command_};
    launch.arguments.insert(launch.arguments.end(), step.begin(), step.end());
    Finished finished;
    try {
      finished = runToEnd(launch, [this] { interrupt_.check(); });
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Cancelled) throw;
      throw Error(concat(source_, " needs a C++20 compiler: install g++, or name one in $CXX (", error.what(), ")"));
    }
    if (finished.status.succeeded()) return finished;
    throw Error(concat(source_, " does not compile: ", command_.front(), ' ', finished.status.toString(), '\n',
                       finished.errors));
  }

  std::string source_;
  const Execution& execution_;
  Interrupt interrupt_;
  fs::path cache_;
  fs::path include_;
  Words command_;
  Words flags_;
  std::string recipe_;
};

}  // namespace

fs::path compileCached(const fs::path& source, const PluginOptions& options) {
  const Compilation compilation(source, options);
  const std::optional<fs::path> cached = compilation.cached();
  return cached ? *cached : compilation.build();
}

}  // namespace mapfold
