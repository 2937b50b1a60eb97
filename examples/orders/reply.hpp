#pragma once

#include <tablecast/asio.hpp>
#include <tablecast/result.hpp>

#include <boost/asio/awaitable.hpp>

namespace orders {

/// What the service's calls return. An object must outlive the calls that are made on it.
///
/// Build structs and options in named variables: g++ 12 destroys a braced temporary twice if it is
/// inside a `co_await` expression.
template <class T>
using reply = boost::asio::awaitable<tablecast::result<T>>;

}  // namespace orders
