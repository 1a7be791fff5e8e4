/* Runs the tool in its real sandbox, and reports what that refused. */
#pragma once

#include "ci/scan/findings.h"

void scan_by_running(const Scan *scan);
