import sys
import urllib.error
import urllib.request

method, url, body = sys.argv[1:]
try:
    reply = urllib.request.urlopen(
        urllib.request.Request(url, body.encode() or None, method=method)
    )
except urllib.error.HTTPError as error:
    reply = error
print(reply.read().decode(), reply.status)
