/* Has a guard read the SQL in a call's arguments, for the gate `sql`. */
#pragma once

#include "policy/gates/sql_reader.h"
#include "sandbox/client/monitor.h"

/* `monitor` is NULL in a planner, which has its own way there. */
SqlReader sql_reader_of(MonitorLink *monitor);
