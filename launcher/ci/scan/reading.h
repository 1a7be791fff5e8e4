/* Reads the tool's program and its libraries, which finds the branch that no trial took. */
#pragma once

#include "ci/scan/findings.h"

void scan_by_reading(const Scan *scan);
