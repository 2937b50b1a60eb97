#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace tablecast::examples {

/// A child process, which is killed with this object, or when the thread that made it ends.
class child_process {
 public:
  /// The program is looked for on the PATH. Its input and output are connected to this object.
  explicit child_process(std::vector<std::string> command);
  ~child_process();

  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;

  pid_t id() const { return id_; }

  /// Empty at the end of its output.
  std::string read_line() const;

  /// Does nothing if it has ended.
  void write_line(std::string line) const;

  /// Returns once it has stopped.
  void freeze() const;
  void thaw() const;

  /// Each returns its exit status: after ending its input, and after SIGTERM.
  int finish();
  int terminate();

 private:
  pid_t id_ = 0;
  int pipe_ = -1;
};

}  // namespace tablecast::examples
