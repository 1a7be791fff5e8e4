/* The version that both programs report. */
#pragma once

#define REACH_VERSION "0.1.0"
