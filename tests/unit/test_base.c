#include <fcntl.h>

#include "audit/journal/chain.h"
#include "base/path.h"
#include "support.h"

static void amounts_are_read_as_people_write_them(void **state)
{
    static const struct {
        Unit unit;
        const char *text;
        uint64_t amount; /* 0 where it is refused */
    } CASES[] = {
        {UNIT_BYTES, "512M", 512 * MIB},
        {UNIT_BYTES, "1.5GiB", 1536 * MIB},
        {UNIT_BYTES, "4096", 4096},
        {UNIT_BYTES, "2 gb", 2 * GIB},
        {UNIT_BYTES, "-1"},
        {UNIT_BYTES, "0"},
        {UNIT_BYTES, "1e30"},
        {UNIT_BYTES, "1,5G"},
        {UNIT_MILLISECONDS, "500ms", 500},
        {UNIT_MILLISECONDS, "5m", 300000},
        {UNIT_MILLISECONDS, "30"},
        {UNIT_COUNT, "1.5"},
        {UNIT_MILLICPUS, "0.5", 500},
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT(CASES); i++) {
        uint64_t amount = 0;
        uint64_t again = 0;
        assert_int_equal(amount_parse(CASES[i].unit, CASES[i].text, &amount), CASES[i].amount != 0);
        amount_parse(CASES[i].unit, amount_format(&fixture->arena, CASES[i].unit, amount), &again);
        assert_int_equal(amount, CASES[i].amount);
        assert_int_equal(again, amount);
    }
}

static void a_path_is_within_a_folder_only_at_a_boundary(void **state)
{
    (void)state;
    assert_true(path_within("/data/x", "/data") && path_within("/data", "/data") &&
                path_within("/x", "/"));
    assert_false(path_within("/data-old", "/data") || path_within("/", "/data") ||
                 path_below("/data", "/data"));
}

static void a_path_resolves_as_far_as_it_exists(void **state)
{
    Fixture *fixture = *state;
    assert_int_equal(symlink("data/hr", in_folder(fixture, "link")), 0);
    assert_int_equal(symlink("loop", in_folder(fixture, "loop")), 0);
    Resolved found = path_resolve(&fixture->arena, in_folder(fixture, "link/..//./new/file"));
    assert_string_equal(found.path, in_folder(fixture, "data/new/file"));
    assert_int_equal(found.error, ENOENT);
    assert_string_equal(found.links.items[0], in_folder(fixture, "link"));
    assert_int_equal(path_resolve(&fixture->arena, in_folder(fixture, "loop")).error, ELOOP);
}

static void a_tree_deeper_than_any_path_is_removed(void **state)
{
    Fixture *fixture = *state;
    SCOPED_FD int folder = open(in_folder(fixture, "data"), O_PATH);
    assert_int_equal(symlinkat("../data-old", folder, "out"), 0);
    for (int depth = 0; depth < 3000; depth++) {
        assert_int_equal(mkdirat(folder, "deep", 0700), 0);
        replace_fd(&folder, openat(folder, "deep", O_PATH));
    }
    assert_true(remove_tree(in_folder(fixture, "data")));
    assert_int_equal(access(in_folder(fixture, "data"), F_OK), -1);
    assert_int_equal(access(in_folder(fixture, "data-old"), F_OK), 0);
}

static void names_stay_apart_in_json_and_inert_on_a_terminal(void **state)
{
    Fixture *fixture = *state;
    SCOPED_JSON json_t *broken = json_name("a\xff");
    SCOPED_JSON json_t *lookalike = json_name(json_string_value(broken));
    assert_false(json_equal(broken, lookalike));
    assert_string_equal(printable(&fixture->arena, "订\x1b\n\xc2\x9b"), "订\\x1b\\x0a\\xc2\\x9b");
}

static void no_spelling_of_an_address_leaves_its_family(void **state)
{
    (void)state;
    Address plain;
    Address mapped;
    Address any;
    assert_true(address_parse("10.1.2.3", &plain) && address_parse("::ffff:a01:203", &mapped) &&
                address_parse("::", &any));
    assert_true(address_in_range(&mapped, &plain, ADDRESS_BITS));
    assert_false(address_in_range(&plain, &any, 0));
}

static void no_part_of_a_record_reads_as_a_whole_one(void **state)
{
    Fixture *fixture = *state;
    Head head = chain_start();
    Trailer trailer;
    SCOPED_JSON json_t *record = json_pack("{ss}", "type", "start");
    Bytes line = chain_add(&fixture->arena, &head, record);
    for (size_t size = 0; size < line.size - 1; size++)
        assert_false(chain_read_trailer(line.data, size, &trailer));
    assert_true(chain_read_trailer(line.data, line.size - 1, &trailer));
    assert_string_equal(digest_of(line.data, trailer.covered).hex, head.hash.hex);
    assert_int_equal(trailer.head.seq, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(amounts_are_read_as_people_write_them),
        TEST(a_path_is_within_a_folder_only_at_a_boundary),
        TEST(a_path_resolves_as_far_as_it_exists),
        TEST(a_tree_deeper_than_any_path_is_removed),
        TEST(names_stay_apart_in_json_and_inert_on_a_terminal),
        TEST(no_spelling_of_an_address_leaves_its_family),
        TEST(no_part_of_a_record_reads_as_a_whole_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
