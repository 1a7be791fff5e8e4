/* HTTP/2 on both sides, with nghttp2. Each of the tool's streams has one of the server's. */
#pragma once

#include "guard/http/upstream.h"

#define HTTP2_PREFACE "PRI * HTTP/2.0\r\n"

void http2_serve(Upstream *upstream);
