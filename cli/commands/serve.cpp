#include "commands/commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "stop_signal.hpp"

namespace tablecast::cli {

void run(const context& shared, const serve_args& args) {
  listen_options settings = args.listening;
  settings.tls = shared.tls();
  if (args.no_admin) settings.access.allowed = privilege::write;
  if (args.read_only) settings.access.allowed = privilege::read;

  stop_signal stop;
  const store served = shared.ensure_store_to_serve();
  const listener door = served.listen(settings).value();
  print(door.address() + '\n');
  flush_output();

  stop.wait();
  door.close();
  served.close();
}

}  // namespace tablecast::cli
