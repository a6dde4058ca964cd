#pragma once

#include <thread>

namespace anfer::platform {

// A thread that is joined when it goes out of scope. Apple's library has no std::jthread.
class JoiningThread : std::thread {
 public:
  using std::thread::thread;
  JoiningThread(JoiningThread&&) = default;
  ~JoiningThread() {
    if (joinable()) join();
  }
};

}  // namespace anfer::platform
