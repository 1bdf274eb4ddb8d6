#include "server/socket_file.hpp"

#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "engine/exec/runtime.hpp"
#include "server/scram.hpp"

namespace mapfold::server {

// Not mkdtemp, whose names have capitals: some drivers turn a host to lower case. All know a socket by its ending.
SocketFile::SocketFile()
    : path_(std::filesystem::absolute(Runtime({}).tempDir) / ("mapfold-" + toHex(randomBytes(6))) / "db.sock") {
  if (path_.native().size() >= sizeof(sockaddr_un::sun_path)) {
    throw Error::usage(concat("the path ", path_.string(), " is too long for a socket: set TMPDIR=/tmp, or give ",
                              option("port", "0")));
  }
  if (::mkdir(path_.parent_path().c_str(), S_IRWXU) != 0) {
    throw systemError("create the socket's folder in TMPDIR, " + path_.parent_path().parent_path().string());
  }
}

SocketFile::~SocketFile() {
  std::error_code ignored;
  std::filesystem::remove_all(path_.parent_path(), ignored);
}

}  // namespace mapfold::server
