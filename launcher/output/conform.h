/* Checks JSON output against `output_schema`. */
#pragma once

#include "output/body.h"
#include "policy/manifest/manifest.h"

/* The body is not FORM_TEXT. Each of several lines is checked by itself. */
bool body_conforms(const Body *body, const Schema *schema, Error *error);
