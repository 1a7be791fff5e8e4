/* The version that the programs report. */
#pragma once

#define REACH_VERSION "0.2.0"
