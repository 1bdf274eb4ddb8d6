#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>

#include <atomic>

#include "mapfold/error.hpp"

/// libarchive's functions, under their own names. To load it and the libraries that it needs would take a sixth of a
/// small job's time, so that waits for the first call.
namespace mapfold {

static_assert(ARCHIVE_VERSION_NUMBER / 1'000'000 == 3, "the library's name below is that of version 3");

inline void* libarchiveSymbol(const char* name) {
  static void* const kLibrary = ::dlopen("libarchive.so.13", RTLD_LAZY);
  void* const symbol = kLibrary != nullptr ? ::dlsym(kLibrary, name) : nullptr;
  if (symbol == nullptr) throw Error("zip, tar, xz and bzip2 need libarchive.so.13: install libarchive");
  return symbol;
}

template <class Function>
struct LibarchiveFunction {
  operator Function*() const {
    if (address == nullptr) address = libarchiveSymbol(name);
    return reinterpret_cast<Function*>(address.load());
  }

  const char* name;
  mutable std::atomic<void*> address = nullptr;
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares that name
#define MAPFOLD_ON_DEMAND(name) \
  inline const LibarchiveFunction<decltype(::name)> name { #name }
// NOLINTEND(bugprone-macro-parentheses)
MAPFOLD_ON_DEMAND(archive_entry_filetype);
MAPFOLD_ON_DEMAND(archive_entry_free);
MAPFOLD_ON_DEMAND(archive_entry_hardlink);
MAPFOLD_ON_DEMAND(archive_entry_new);
MAPFOLD_ON_DEMAND(archive_entry_pathname);
MAPFOLD_ON_DEMAND(archive_entry_set_filetype);
MAPFOLD_ON_DEMAND(archive_entry_size);
MAPFOLD_ON_DEMAND(archive_entry_symlink);
MAPFOLD_ON_DEMAND(archive_error_string);
MAPFOLD_ON_DEMAND(archive_filter_bytes);
MAPFOLD_ON_DEMAND(archive_filter_code);
MAPFOLD_ON_DEMAND(archive_format);
MAPFOLD_ON_DEMAND(archive_read_data);
MAPFOLD_ON_DEMAND(archive_read_free);
MAPFOLD_ON_DEMAND(archive_read_header_position);
MAPFOLD_ON_DEMAND(archive_read_new);
MAPFOLD_ON_DEMAND(archive_read_next_header);
MAPFOLD_ON_DEMAND(archive_read_open1);
MAPFOLD_ON_DEMAND(archive_read_set_callback_data);
MAPFOLD_ON_DEMAND(archive_read_set_format_option);
MAPFOLD_ON_DEMAND(archive_read_set_read_callback);
MAPFOLD_ON_DEMAND(archive_read_set_seek_callback);
MAPFOLD_ON_DEMAND(archive_read_set_skip_callback);
MAPFOLD_ON_DEMAND(archive_read_support_filter_by_code);
MAPFOLD_ON_DEMAND(archive_read_support_format_empty);
MAPFOLD_ON_DEMAND(archive_read_support_format_raw);
MAPFOLD_ON_DEMAND(archive_read_support_format_tar);
MAPFOLD_ON_DEMAND(archive_read_support_format_zip_seekable);
MAPFOLD_ON_DEMAND(archive_write_add_filter);
MAPFOLD_ON_DEMAND(archive_write_close);
MAPFOLD_ON_DEMAND(archive_write_data);
MAPFOLD_ON_DEMAND(archive_write_free);
MAPFOLD_ON_DEMAND(archive_write_header);
MAPFOLD_ON_DEMAND(archive_write_new);
MAPFOLD_ON_DEMAND(archive_write_open);
MAPFOLD_ON_DEMAND(archive_write_set_bytes_in_last_block);
MAPFOLD_ON_DEMAND(archive_write_set_filter_option);
MAPFOLD_ON_DEMAND(archive_write_set_format_raw);
#undef MAPFOLD_ON_DEMAND

}  // namespace mapfold
