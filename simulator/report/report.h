#pragma once

#include <ostream>

#include "simulator/result.h"

namespace berth::simulator {

// For a terminal, with no escape sequences. A Comparison gives the figures side by side, and no list of jobs.
void write_table(const SimulationResult& outcome, std::ostream& out);
void write_table(const Comparison& comparison, std::ostream& out);

// A job a line. docs/simulating.md lists the fields.
void write_json(const SimulationResult& outcome, std::ostream& out);
void write_json(const Comparison& comparison, std::ostream& out);

// One page, which loads nothing else.
void write_html(const SimulationResult& outcome, std::ostream& out);
void write_html(const Comparison& comparison, std::ostream& out);

}  // namespace berth::simulator
