#pragma once

#include <ostream>

#include "simulator/result.h"

namespace berth::simulator {

// For a terminal, with no escape sequences.
void write_table(const SimulationResult& outcome, std::ostream& out);

// A job a line. docs/simulating.md lists the fields.
void write_json(const SimulationResult& outcome, std::ostream& out);

// One page, which loads nothing else.
void write_html(const SimulationResult& outcome, std::ostream& out);

}  // namespace berth::simulator
