// Stands in for libFuzzer: gives each named file to the target once.

#include <fstream>
#include <iostream>
#include <sstream>

#include "test/fuzz/exercise.h"

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    std::cerr << argv[i] << '\n';
    const std::ifstream file(argv[i], std::ios::binary);
    anfer::fuzz::Expect(file.is_open(), "the file can be read");
    std::ostringstream content;
    content << file.rdbuf();
    const std::string bytes = content.str();
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }
}
