import sys

import requests

method, url, body = sys.argv[1:]
reply = requests.request(method, url, data=body)
print(reply.text, reply.status_code)
