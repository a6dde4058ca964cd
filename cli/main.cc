#include "cli/command_line.h"
#include "platform/system.h"

int main(int argc, char** argv) {
  return anfer::cli::Main(anfer::platform::CommandLine(argc, argv));
}
