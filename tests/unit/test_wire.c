/* The events that a worker sends while its call runs. */
#include <math.h>
#include <sys/socket.h>

#include "server/protocol/exchange.h"
#include "server/protocol/wire.h"
#include "support.h"

static Exchange connect_pair(int *worker)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *worker = ends[1];
    return exchange_on(ends[0], NULL);
}

static void progress_has_only_what_was_given(void **state)
{
    (void)state;
    SCOPED_FD int worker = -1;
    SCOPED(exchange_free) Exchange exchange = connect_pair(&worker);
    wire_send_progress(worker, NAN, 1, "never");
    wire_send_progress(worker, 1, 0, NULL);
    wire_send_progress(worker, 2.5, 4, "two\nlines");
    exchange_advance(&exchange);
    SCOPED_MEMORY char *text = json_line(exchange.reports);
    assert_string_equal(text, "[{\"event\":\"progress\",\"progress\":1.0},{\"event\":\"progress\","
                              "\"progress\":2.5,\"total\":4.0,\"message\":\"two\\nlines\"}]");
}

static void a_reader_that_lags_loses_whole_reports_and_no_other_event(void **state)
{
    (void)state;
    static char message[100000];
    memset(message, '\1', sizeof message - 1);
    SCOPED_FD int worker = -1;
    SCOPED(exchange_free) Exchange exchange = connect_pair(&worker);
    for (int i = 0; i < 10000; i++)
        wire_send_progress(worker, i, 0, message);
    wire_send_waiting(worker, "ap_1");
    close_fd(&worker);
    while (!exchange.is_over)
        exchange_advance(&exchange);
    assert_string_equal(exchange.awaited, "ap_1");
    assert_in_range(json_array_size(exchange.reports), 1, 9999);
    for (size_t i = 0; i < json_array_size(exchange.reports); i++)
        assert_int_equal(strlen(json_text_at(json_array_get(exchange.reports, i), "message")), 256);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(progress_has_only_what_was_given),
        TEST(a_reader_that_lags_loses_whole_reports_and_no_other_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
