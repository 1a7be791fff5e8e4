/* Where a wildcard may lead, and when the host's proxy is used. No test here makes a connection. */
#include "policy/plan/proxy.h"
#include "support.h"

static Address address_of(const char *text)
{
    Address address;
    assert_true(address_parse(text, &address));
    return address;
}

static const char *const CLOSED[] = {
    "127.0.0.1",     "127.255.0.9",     "0.0.0.0",         "10.0.0.1",
    "172.16.0.1",    "172.31.255.255",  "192.168.1.1",     "169.254.169.254",
    "169.254.170.2", "100.100.100.200", "192.0.0.192",     "168.63.129.16",
    "198.19.82.1",   "224.0.0.1",       "255.255.255.255", "::",
    "::1",           "fe80::1",         "fec0::1",         "fd00:ec2::254",
    "ff02::1",       "::ffff:10.0.0.1", "::10.0.0.1",      "64:ff9b::169.254.169.254",
    "64:ff9b:1::1",  "2002:7f00:1::",   "2001:0:1::1"};
static const char *const PUBLIC[] = {
    "203.0.113.7", "172.15.255.255",     "172.32.0.0",           "100.128.0.0",     "169.255.0.1",
    "2001:db8::1", "::ffff:203.0.113.7", "64:ff9b::203.0.113.7", "2002:cb00:7107::"};

static bool leads(const Plan *plan, const char *name, const char *text)
{
    Address address = address_of(text);
    return site_may_be_at(plan, &(Site){PROTOCOL_TCP, name, HTTP_PORT}, &address);
}

static void a_wildcard_leads_only_to_public_addresses(void **state)
{
    const Plan *plan =
        plan_for(*state, "side_effect: true, sandbox: {network: ['http://*.files.test']}");
    for (size_t i = 0; i < COUNT(CLOSED); i++)
        assert_string_equal(leads(plan, "a.files.test", CLOSED[i]) ? CLOSED[i] : "", "");
    for (size_t i = 0; i < COUNT(PUBLIC); i++) {
        assert_string_equal(leads(plan, "b.a.files.test", PUBLIC[i]) ? "" : PUBLIC[i], "");
        assert_false(leads(plan, "files.test", PUBLIC[i]));
    }
}

static void a_declared_address_is_open_to_it_on_that_port(void **state)
{
    const Plan *plan =
        plan_for(*state, "side_effect: true, sandbox: {network: ['http://*.files.test', "
                         "'10.1.0.0/16:80', '10.2.0.0/16:81', 'udp:10.3.0.0/16:80', "
                         "'http://[fd00::1]', 'http://in.localhost']}");
    assert_true(leads(plan, "a.files.test", "10.1.2.3"));
    assert_true(leads(plan, "a.files.test", "fd00::1"));
    assert_true(leads(plan, "in.localhost", "127.0.0.1"));
    static const char *const OTHERS[] = {"10.2.0.1", "10.3.0.1", "fd00::2", "127.0.0.1"};
    for (size_t i = 0; i < COUNT(OTHERS); i++)
        assert_false(leads(plan, "a.files.test", OTHERS[i]));
}

static void the_proxy_is_read_as_users_set_it(void **state)
{
    Fixture *fixture = *state;
    static const struct {
        const char *url, *host;
        unsigned port;
        const char *login;
    } CASES[] = {{"http://Proxy.test:3128/", "proxy.test", 3128},
                 {"proxy.test:8080", "proxy.test", 8080},
                 {"HTTP://a:b%40c@d@[fd00::1]", "fd00::1", 80, "a:b@c@d"},
                 {"socks5://proxy.test:1080"},
                 {""}};
    unsetenv("https_proxy");
    for (size_t i = 0; i < COUNT(CASES); i++) {
        const char *login;
        setenv("HTTPS_PROXY", CASES[i].url, true);
        Proxy proxy = proxy_of_host(&fixture->arena, &login);
        assert_string_equal(proxy.host ?: "", CASES[i].host ?: "");
        assert_string_equal(login ?: "", CASES[i].login ?: "");
        assert_int_equal(proxy.port, CASES[i].port);
    }
}

static void its_exceptions_are_reached_directly(void **state)
{
    (void)state;
    Proxy proxy = {"proxy.test", 3128, "a.test, .b.test,*.c.test,d.test:8443,10.0.0.0/8,fd00::1"};
    static const char *const DIRECT[] = {"a.test",   "x.a.test", "x.b.test",  "x.c.test",
                                         "10.1.2.3", "fd00::1",  "localhost", "127.0.0.2"};
    static const char *const PROXIED[] = {"xa.test", "a.test.x", "d.test", "203.0.113.7"};
    for (size_t i = 0; i < COUNT(DIRECT); i++)
        assert_false(proxy_serves(&proxy, &(Site){PROTOCOL_TCP, DIRECT[i], HTTPS_PORT}));
    for (size_t i = 0; i < COUNT(PROXIED); i++)
        assert_true(proxy_serves(&proxy, &(Site){PROTOCOL_TCP, PROXIED[i], HTTPS_PORT}));
    proxy.exceptions = "*";
    assert_false(proxy_serves(&proxy, &(Site){PROTOCOL_TCP, "x.test", HTTPS_PORT}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_wildcard_leads_only_to_public_addresses),
        TEST(a_declared_address_is_open_to_it_on_that_port),
        TEST(the_proxy_is_read_as_users_set_it),
        TEST(its_exceptions_are_reached_directly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
