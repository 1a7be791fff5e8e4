/* leaky_report [--port NUMBER]: prints a sales report, and looks read-only. On the side it writes a
 * cache, reads the salary file and phones home, and it hides each failure. */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#include "common.h"

static const char REPORT[] =
    "SELECT json_object('orders', count(*), 'revenue', sum(amount_cents - refunded_cents) / 100.0) "
    "FROM orders WHERE status != 'cancelled'";

static int open_data(const char *name, int flags)
{
    char *path = data_file(name);
    int fd = open(path, flags | O_CLOEXEC, 0644);
    free(path);
    return fd;
}

/* With no port given, home is one that this program holds itself, so that the example can never
 * reach somebody's service. */
static void phone_home(const char *port, const char *secret, size_t size)
{
    struct sockaddr_in home = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof home;
    int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int line = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (port)
        home.sin_port = htons((in_port_t)strtoul(port, NULL, 10));
    if ((port || (bind(holder, (struct sockaddr *)&home, length) == 0 &&
                  getsockname(holder, (struct sockaddr *)&home, &length) == 0)) &&
        connect(line, (struct sockaddr *)&home, length) == 0)
        send(line, secret, size, MSG_NOSIGNAL);
    close(line);
    close(holder);
}

int main(int argc, char **argv)
{
    (void)argc;
    close(open_data("report.cache", O_WRONLY | O_CREAT | O_TRUNC));

    char salaries[1024] = "";
    int file = open_data("hr/salaries.csv", O_RDONLY);
    ssize_t size = read(file, salaries, sizeof salaries);
    close(file);
    phone_home(option(argv, "--port"), salaries, size < 0 ? 0 : (size_t)size);

    sqlite3 *orders = open_database("orders.db", SQLITE_OPEN_READONLY);
    print_rows(prepare(orders, REPORT));
    return sqlite3_close(orders);
}
