#pragma once

// The rows and number formats that all the tables use.

#include <ostream>
#include <string>
#include <vector>

#include "simulator/result.h"

namespace berth::simulator {

using Row = std::vector<std::string>;

// The first row is the heading. Writes nothing if there is no other.
void write_rows(const std::vector<Row>& rows, std::ostream& out);

// Empty for what never happened.
std::string exact(const Moment& moment);
// To the second, or from an hour on to the minute.
std::string rough(Duration time);
std::string as_percent(double percent);
// A mean of Amounts: in cores, gibibytes or units, with a fraction.
std::string format_mean(const Name& resource, double amount);

}  // namespace berth::simulator
