// A step of the build: writes the source file that defines what snapshot.hpp declares.
#include <js/Initialization.h>

#include <fstream>
#include <iomanip>

#include "js/snapshot/snapshot.hpp"

int main(int argc, char** argv) {
  using namespace mapfold::js;
  static std::string bytecode;
  const auto keep = [](JSContext* /*context*/, JS::SelfHostedCache bytes) {
    bytecode.assign(bytes.begin(), bytes.end());
    return true;
  };
  if (argc != 2 || !JS_Init()) return 1;
  snapshot::nameEngine();
  JSContext* const context = JS_NewContext(UINT32_MAX);
  if (context == nullptr || !JS::InitSelfHostedCode(context, nullptr, keep)) return 1;
  JS_DestroyContext(context);
  JS_ShutDown();

  std::ofstream out(argv[1]);
  out << "#include <string_view>\nnamespace mapfold::js::snapshot {\nalignas(8) constexpr char kBytes[] = \""
      << std::oct;
  for (const unsigned char byte : bytecode) out << '\\' << unsigned{byte};
  out << "\";\nextern const std::string_view bytecode(kBytes, sizeof kBytes - 1);\n"
      << "extern const std::string_view engineOfBytecode = " << std::quoted(snapshot::loadedEngine()) << ";\n}\n";
  return out.flush() ? 0 : 1;
}
