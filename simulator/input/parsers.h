#pragma once

#include "simulator/input/assembler.h"
#include "simulator/input/source.h"

namespace berth::simulator {

// Reads JSON values for as long as they come, and leaves the rest. YAML is no superset in practice: it has neither
// surrogate pairs nor values that simply follow each other.
void parse_json(Source& source, Assembler& assembler);

// Reads to the end.
void parse_yaml(Source& source, Assembler& assembler);

}  // namespace berth::simulator
