/* Both directions of the sidecar's protocol: a request on the first line, and then a reply. */
#include "server/protocol/exchange.h"
#include "support.h"

static void take_request(Arena *arena, Bytes line)
{
    SCOPED(buffer_free) Buffer first = {0};
    SCOPED(buffer_free) Buffer second = {0};
    ClientRequest request;
    Error error;
    if (!client_request_read(arena, line, &request, &error)) {
        expect(error.reason == REASON_USAGE && *error.message);
        return;
    }
    expect(!request.call.is_trial);
    client_request_write(&request, &first);
    expect(client_request_read(arena, (Bytes){first.data, first.size}, &request, &error));
    client_request_write(&request, &second);
    expect(equal(first.data, second.data));
}

void fuzz(Arena *arena, Bytes input)
{
    take_request(arena, take_first_line(&input));
    SCOPED(exchange_free)
    Exchange exchange = exchange_on(sealed_file(input.data, input.size), NULL);
    while (!exchange.is_over)
        exchange_advance(&exchange);
    const CallOutput *printed = &exchange.printed;
    expect(printed->output.size + printed->errors.size + printed->notes.size <= input.size);
}
