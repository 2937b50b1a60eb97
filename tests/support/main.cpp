#define BOOST_TEST_MODULE tablecast
#include <boost/test/unit_test.hpp>
