/* Both directions of the sidecar's protocol: an order on the first line, and then a reply. */
#include "server/socket/exchange.h"
#include "support.h"

static void take_order(Arena *arena, Bytes line)
{
    SCOPED(buffer_free) Buffer first = {0};
    SCOPED(buffer_free) Buffer second = {0};
    Order order;
    Error error;
    if (!order_read(arena, line, &order, &error)) {
        expect(error.reason == REASON_USAGE && *error.message);
        return;
    }
    expect(!order.request.is_trial);
    order_write(&order, &first);
    expect(order_read(arena, (Bytes){first.data, first.size}, &order, &error));
    order_write(&order, &second);
    expect(equal(first.data, second.data));
}

void fuzz(Arena *arena, Bytes input)
{
    take_order(arena, take_first_line(&input));
    SCOPED(exchange_free)
    Exchange exchange = exchange_on(sealed_file(input.data, input.size), NULL);
    while (!exchange.is_over)
        exchange_advance(&exchange);
    const Printout *printout = &exchange.printout;
    expect(printout->output.size + printout->errors.size + printout->notes.size <= input.size);
}
