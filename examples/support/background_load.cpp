#include "support/background_load.hpp"

#include <utility>

namespace tablecast::examples {

background_load::background_load(std::size_t threads,
                                 const std::function<void(std::size_t)>& step) {
  try {
    for (std::size_t i = 0; i < threads; ++i) {
      threads_.push_back(std::async(std::launch::async, [this, step, i] {
        do {
          step(i);
        } while (!is_stopping_);
      }));
    }
  } catch (...) {
    is_stopping_ = true;  // Or the threads that did start would be waited for in vain.
    throw;
  }
}

void background_load::stop() {
  is_stopping_ = true;
  for (auto& thread : std::exchange(threads_, {})) thread.get();
}

}  // namespace tablecast::examples
