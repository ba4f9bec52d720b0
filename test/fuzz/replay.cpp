// Runs a target on the files in the folders that are named, without libFuzzer.

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "test/fuzz/target.h"

int main(int argc, char** argv) {
  int replayed = 0;
  for (int i = 1; i < argc; ++i) {
    for (const auto& file : std::filesystem::directory_iterator(argv[i])) {
      std::fprintf(stderr, "%s\n", file.path().c_str());
      std::ostringstream text;
      text << std::ifstream(file.path(), std::ios::binary).rdbuf();
      berth::fuzz::check(text.view());
      ++replayed;
    }
  }
  berth::fuzz::require(replayed > 0, "there are seeds");
}
