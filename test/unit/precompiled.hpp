// Precompiled for each program of unit tests.

#include <catch2/catch.hpp>
#include <random>

#include "hack/precompiled.hpp"
