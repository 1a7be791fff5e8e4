/* The version that both programs report. */
#pragma once

#define REACH_VERSION "0.2.0"
