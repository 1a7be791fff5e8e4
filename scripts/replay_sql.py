"""Sends the statements in a file, each in its session, and prints the outcome of each."""

import json
import sys
import zlib
from pathlib import Path

from psycopg import pq


def outcome(link: pq.abc.PGconn, statement: str) -> tuple[str, str]:
    """The SQLSTATE and message of an error; or no SQLSTATE, and a checksum of the result."""
    link.send_query(statement.encode())
    seen: list[object] = []
    error = None
    while result := link.get_result():
        if result.status == pq.ExecStatus.COPY_IN:
            link.put_copy_end()
        elif result.status == pq.ExecStatus.COPY_OUT:
            while (piece := link.get_copy_data(0))[0] > 0:
                seen.append(bytes(piece[1]))
        elif result.status == pq.ExecStatus.FATAL_ERROR:
            state = result.error_field(pq.DiagnosticField.SQLSTATE) or b"lost"
            message = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or b""
            error = error or (state.decode(), message.decode(errors="replace")[:200])
        else:
            columns = range(result.nfields)
            seen += [result.command_status, *map(result.fname, columns)]
            seen += [result.get_value(r, c) for r in range(result.ntuples) for c in columns]
    return error or ("", f"{zlib.crc32(repr(seen).encode()):x}")


def main() -> None:
    statements = json.loads(Path(sys.argv[1]).read_text())
    last = {session: place for place, (session, _) in enumerate(statements)}
    links: dict[str, pq.abc.PGconn] = {}
    for place, (session, statement) in enumerate(statements):
        if session not in links or links[session].status != pq.ConnStatus.OK:
            links[session] = pq.PGconn.connect(b"")
            links[session].notice_handler = lambda notice: None
        print(*map(json.dumps, outcome(links[session], statement)), sep=",")
        if place == last[session]:
            links.pop(session).finish()


if __name__ == "__main__":
    main()
