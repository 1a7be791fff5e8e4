"""A recorder's replies that make it a registry of one package, for pip or for npm."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile

from web import response

WHEEL = "greeting-1.0-py3-none-any.whl"
TARBALL = "/@shop/greeting/-/greeting-1.0.0.tgz"
AUDIT = "/-/npm/v1/security/advisories/bulk"


def pages(replies):
    return lambda request: replies.get(request.target, response(status=404))


def python_index():
    files = {
        "greeting.py": "print('hello')",
        "greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
        "greeting-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "greeting-1.0.dist-info/RECORD": "",
    }
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    link = f'<a href="/{WHEEL}#sha256={hashlib.sha256(wheel.getvalue()).hexdigest()}">{WHEEL}</a>'
    page = response(f"<!DOCTYPE html>{link}", headers={"Content-Type": "text/html"})
    return pages({"/simple/greeting/": page, f"/{WHEEL}": response(wheel.getvalue())})


def npm_registry(url):
    package = {"name": "@shop/greeting", "version": "1.0.0"}
    files = {"package.json": json.dumps(package), "index.js": "console.log('hello')"}
    tarball = io.BytesIO()
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    digest = base64.b64encode(hashlib.sha512(tarball.getvalue()).digest()).decode()
    version = {**package, "dist": {"tarball": url + TARBALL, "integrity": f"sha512-{digest}"}}
    listing = {**package, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    page = response(json.dumps(listing), headers={"Content-Type": "application/json"})
    return pages(
        {
            "/@shop%2Fgreeting": page,
            TARBALL: response(tarball.getvalue()),
            AUDIT: response("{}"),
        }
    )
