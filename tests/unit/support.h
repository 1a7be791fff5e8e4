/* What the unit tests share: cmocka, and a manifest with its plan in a folder of the test's own. */
#pragma once

/* cmocka needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* Reach has its own */

#include "base/text.h"
#include "policy/manifest/manifest.h"
#include "policy/plan/make.h"

typedef struct {
    Arena arena;
    const char *folder; /* holds data/, data/hr/ and data-old/ */
    Manifest manifest;
    Plan plan;
    Error error;
} Fixture;

int fixture_open(void **state);
int fixture_close(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, fixture_open, fixture_close)

bool load(Fixture *fixture, const char *text);
/* `keys` is the inside of one tool, in YAML's flow style. */
bool load_tool(Fixture *fixture, const char *keys);
const Plan *plan_for(Fixture *fixture, const char *keys);
const char *in_folder(Fixture *fixture, const char *name);

void assert_holds(const char *text, const char *part);
