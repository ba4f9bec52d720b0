#include "simulator/input/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "api/kinds/job_kind.h"
#include "simulator/input/assembler.h"

namespace berth::simulator {
namespace {

namespace fs = std::filesystem;
using OnProgress = std::function<void(std::size_t)>;

[[noreturn]] void refuse(std::string_view path, const std::error_code& error) {
  throw InputError(fmt::format("{}: cannot be read: {}", path, error.message()));
}

void require_type(const Manifest& object) {
  if (object.kind.empty()) object.reject("kind: is required");
  if (object.api_version.empty()) object.reject("apiVersion: is required");
}

// Such as a kustomization or a chart's values, which lie in folders beside the manifests.
bool is_no_object(const Manifest& document) {
  return document.kind.empty() && !JsonParser().parse(document.json)["metadata"];
}

void read_stream(std::FILE* stream, const Name& name, std::vector<Manifest>& out, const OnProgress& on_progress) {
  const auto read = [&](std::span<char> buffer) {
    const std::size_t got = std::fread(buffer.data(), 1, buffer.size(), stream);
    if (std::ferror(stream) != 0) refuse(name.str(), {errno, std::generic_category()});
    if (on_progress) on_progress(out.size());
    return got;
  };
  assemble_manifests(read, name, out);
}

std::vector<std::string> files_below(const std::string& folder) {
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      const std::string extension = api::lower_case(entry->path().extension().string());
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if ((extension == ".yaml" || extension == ".yml" || extension == ".json") && !entry->is_directory()) {
        files.push_back(entry->path().string());
      }
    }
  } catch (const fs::filesystem_error& error) {
    refuse(error.path1().empty() ? folder : error.path1().string(), error.code());
  }
  if (files.empty()) throw InputError(fmt::format("{}: holds no .yaml, .yml or .json file", folder));
  std::ranges::sort(files);
  return files;
}

void read_file(const std::string& path, std::vector<Manifest>& out, const OnProgress& on_progress) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  if (!file) refuse(path, {errno, std::generic_category()});
  read_stream(file.get(), path, out, on_progress);
}

}  // namespace

std::vector<Manifest> read_manifests(std::span<const std::string> paths, const OnProgress& on_progress) {
  std::vector<Manifest> manifests;
  for (const std::string& path : paths) {
    // Opening it will say what is wrong.
    std::error_code ignored;
    const bool is_folder = path != "-" && fs::is_directory(path, ignored);
    const std::size_t first = manifests.size();
    if (path == "-") {
      read_stream(stdin, "<stdin>", manifests, on_progress);
    } else if (is_folder) {
      for (const std::string& file : files_below(path)) read_file(file, manifests, on_progress);
    } else {
      read_file(path, manifests, on_progress);
    }
    for (Manifest& document : std::span(manifests).subspan(first)) {
      if (is_folder && is_no_object(document)) {
        document = {.file = document.file, .json = "{}", .lines = {document.lines.front()}};
      } else {
        require_type(document);
      }
    }
  }
  return manifests;
}

std::vector<Manifest> read_text(std::string_view text, const Name& name) {
  std::vector<Manifest> manifests;
  assemble_manifests(bytes_of(text), name, manifests);
  std::ranges::for_each(manifests, require_type);
  return manifests;
}

}  // namespace berth::simulator
