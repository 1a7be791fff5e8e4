/* The gates go by how the caller was proved, and refuse one that was not. */
#include "policy/gates/gate.h"
#include "support.h"

static const char MANIFEST[] = "reach: {tools: [{name: t}]}";
static const Request CALL = {"t", .names.session = "s"};

typedef bool Gates(Admission *admission, Error *error);

static Store memory_store(Fixture *fixture)
{
    assert_true(load(fixture, MANIFEST));
    return (Store){&fixture->arena, .is_in_memory = true, .now_ms = 1};
}

static bool passes(Gates *gates, Fixture *fixture, Store *store, Request request, Caller caller)
{
    SCOPED(admission_free)
    Admission admission =
        admission_begin((GateInput){&fixture->arena, &fixture->manifest, store, &request, caller,
                                    .sidecar.uid = 1000, .reach_id = "id"});
    return gates(&admission, &fixture->error);
}

static void a_caller_that_is_not_proved_can_neither_call_nor_list_nor_try(void **state)
{
    Fixture *fixture = *state;
    SCOPED(store_free) Store store = memory_store(fixture);
    const Request trial = {"t", .is_trial = true};
    const struct {
        Gates *gates;
        Request request;
    } ways[] = {{gates_screen, CALL}, {gates_identify, CALL}, {gates_screen, trial}};
    for (size_t i = 0; i < COUNT(ways); i++) {
        assert_false(passes(ways[i].gates, fixture, &store, ways[i].request, (Caller){0}));
        assert_int_equal(fixture->error.reason, REASON_POLICY_DENIED);
        assert_holds(fixture->error.message, "nothing proves who calls");
        assert_true(passes(ways[i].gates, fixture, &store, ways[i].request, caller_same_user()));
    }
}

static void a_caller_that_is_not_proved_is_not_recorded_as_root(void **state)
{
    (void)state;
    SCOPED_JSON json_t *unproved = caller_json((Caller){0});
    SCOPED_JSON json_t *root = caller_json((Caller){PROOF_SOCKET_PEER, 0, 1});
    assert_null(json_object_get(unproved, "uid"));
    assert_true(json_is_integer(json_object_get(root, "uid")));
}

static void a_peer_goes_by_its_uid_and_makes_no_trial(void **state)
{
    Fixture *fixture = *state;
    SCOPED(store_free) Store store = memory_store(fixture);
    const Caller owner = {PROOF_SOCKET_PEER, 1000};
    assert_true(passes(gates_screen, fixture, &store, CALL, owner));
    assert_false(passes(gates_screen, fixture, &store, CALL, (Caller){PROOF_SOCKET_PEER, 1001}));
    assert_holds(fixture->error.message, "serves only its own user");
    assert_false(passes(gates_screen, fixture, &store, (Request){"t", .is_trial = true}, owner));
    assert_holds(fixture->error.message, "a trial");
}

static void a_token_proves_a_caller_only_while_it_holds(void **state)
{
    Fixture *fixture = *state;
    SCOPED(store_free) Store store = memory_store(fixture);
    const Caller holder = {PROOF_TOKEN};
    Token token = {.expires_ms = 100, .scope = store_keep(&store, json_object())};
    Request request = CALL;
    assert_false(passes(gates_screen, fixture, &store, request, holder));
    assert_int_equal(fixture->error.reason, REASON_POLICY_DENIED);

    store_begin(&store, STORE_WRITES);
    request.token = token_issue(&store, &token);
    assert_true(store_commit(&store, &fixture->error));
    assert_true(passes(gates_screen, fixture, &store, request, holder));

    store.now_ms = token.expires_ms;
    assert_false(passes(gates_screen, fixture, &store, request, holder));
    assert_int_equal(fixture->error.reason, REASON_TOKEN_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_caller_that_is_not_proved_can_neither_call_nor_list_nor_try),
        TEST(a_caller_that_is_not_proved_is_not_recorded_as_root),
        TEST(a_peer_goes_by_its_uid_and_makes_no_trial),
        TEST(a_token_proves_a_caller_only_while_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
