/* Whom the guard trusts, and where the tool finds the guard's own certificate. */
#include <glob.h>

#include "base/units.h"
#include "policy/plan/decide.h"
#include "policy/plan/planner.h"

#define LARGEST_BUNDLE (4 * MIB)

static const char *const SYSTEM_BUNDLES[] = {
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"};

/* Each names a bundle for clients that bring one of their own. */
static const char *const BUNDLE_VARIABLES[] = {
    "SSL_CERT_FILE",     "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
    "GIT_SSL_CAINFO",    "AWS_CA_BUNDLE",      "DENO_CERT",      "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "CARGO_HTTP_CAINFO", "HTTPLIB2_CA_CERTS"};

/* The tool gets to read it, and so it may hold no key. Returns NULL, or what is wrong. */
static const char *read_bundle(const Planner *planner, const char *path, Bytes *bundle)
{
    struct stat status;
    errno = EINVAL;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        !read_file(planner->arena, path, LARGEST_BUNDLE, bundle))
        return arena_format(planner->arena, "cannot read the certificates in %s: %m", path);
    if (!strstr(bundle->data, "-----BEGIN CERTIFICATE-----") ||
        strstr(bundle->data, "PRIVATE KEY-----"))
        return arena_format(planner->arena,
                            "%s has to hold certificates in PEM, and no private key", path);
    return NULL;
}

/* NULL on a host that has none. */
static const char *system_bundle(const Planner *planner)
{
    for (size_t i = 0; i < COUNT(SYSTEM_BUNDLES); i++) {
        Resolved file = plan_resolve(planner, SYSTEM_BUNDLES[i]);
        if (!file.error)
            return file.path;
    }
    return NULL;
}

static const char *read_system_authorities(const Planner *planner)
{
    const char *named = getenv("SSL_CERT_FILE");
    const char *path = named && *named ? named : system_bundle(planner) ?: *SYSTEM_BUNDLES;
    Bytes *bundle = &planner->plan->system_authorities;
    const char *fault = bundle->size ? NULL : read_bundle(planner, path, bundle);
    if (fault)
        *bundle = (Bytes){0};
    return fault;
}

bool add_trust(Planner *planner, const Source *source, Route *route, Error *error)
{
    const Endpoint *endpoint = &route->endpoint;
    Text own = {endpoint->service.ca_file, endpoint->line};
    route->trusts_system = !own.text;
    if (route->trusts_system && source)
        own = source->ca;
    const char *fault = route->trusts_system ? read_system_authorities(planner) : NULL;
    if (!own.text)
        return !fault ||
               fail_at(error, REASON_PROTECTION_UNAVAILABLE, endpoint->line,
                       "requests: %s; install ca-certificates, correct $SSL_CERT_FILE, or "
                       "give the data source a `ca`",
                       fault);
    const char *path;
    if (!expand_path(planner, own, &path, error))
        return false;
    Resolved file = plan_resolve(planner, path);
    const char *key = route->trusts_system ? "a source's `ca`" : "an endpoint's `sslrootcert`";
    if ((fault = read_bundle(planner, file.path, &route->trusted)))
        return fail_at(error, REASON_MANIFEST_INVALID, own.line,
                       "%s; %s names such a file, of at most 4M", fault, key);
    route->ca_file = file.path;
    for_each(grant, planner->plan->grants)
        if (grant->why == key && equal(grant->path, file.path))
            return true;
    add_grant(planner, &file, (Grant){NULL, RIGHT_READ, ORIGIN_MANIFEST, key, own.line});
    return true;
}

static void pin(const Planner *planner, const char *path, Bytes content, AuthorityUse use)
{
    for_each(file, planner->plan->pinned_files)
        if (equal(file->path, path))
            return;
    list_add(planner->arena, &planner->plan->pinned_files,
             (PinnedFile){path, content, true, .authority = use});
}

/* The manifest may have named a file itself, which then gets the certificate. */
static void point_variable(Planner *planner, const char *name, const char *path)
{
    const char *declared = plan_variable(planner->plan, name);
    Bytes content;
    if (!declared)
        return set_variable(planner, name, path);
    path =
        plan_resolve(planner, path_join(planner->arena, planner->plan->cwd ?: "/", declared)).path;
    if (plan_decide(planner->plan, path, RIGHT_READ).is_allowed &&
        !read_bundle(planner, path, &content))
        pin(planner, path, content, AUTHORITY_IN_FRONT);
}

static const char *add_home_file(const Planner *planner, const char *name)
{
    const char *path = path_join(planner->arena, planner->plan->scratch, name);
    list_add(planner->arena, &planner->plan->home_files,
             (PinnedFile){path, {""}, .authority = AUTHORITY_IN_FRONT});
    return path;
}

static void pin_key_store(const Planner *planner, const char *folder, const char *name)
{
    Resolved file = plan_resolve(planner, path_join(planner->arena, folder, name));
    if (!file.error && S_ISREG(file.status.st_mode))
        pin(planner, file.path, (Bytes){""}, AUTHORITY_FOR_JAVA);
}

/* Java reads no variable in silence. A distribution's has one store, and any other its own. */
static void pin_key_stores(const Planner *planner)
{
    static const char OWN[] = "lib/security/cacerts";
    pin_key_store(planner, "/etc", "ssl/certs/java/cacerts");
    pin_key_store(planner, "/etc", "pki/java/cacerts");
    glob_t installed = {0};
    glob("/usr/lib/jvm/*", GLOB_ONLYDIR | GLOB_NOSORT, NULL, &installed);
    for (size_t i = 0; i < installed.gl_pathc; i++)
        pin_key_store(planner, installed.gl_pathv[i], OWN);
    globfree(&installed);
    for_each(grant, planner->plan->grants)
        if (grant->origin != ORIGIN_SYSTEM && grant->extent == EXTENT_TREE &&
            (grant->rights & RIGHT_EXEC)) {
            pin_key_store(planner, grant->path, OWN);
            pin_key_store(planner, path_join(planner->arena, grant->path, "jre"), OWN);
        }
}

/* A client that verifies the server meets the guard instead. So the guard's certificate goes where
 * the client would find the server's: in the same file, and in the places that runtimes try. */
void plan_authority(Planner *planner)
{
    Plan *plan = planner->plan;
    if (!plan_needs_authority(plan))
        return;
    bool has_postgres = false;
    bool uses_system = plan->opens_network;
    for_each(route, plan->routes) {
        has_postgres |= route->endpoint.service.scheme == SCHEME_POSTGRES;
        uses_system |= route->trusts_system;
        if (route->ca_file)
            pin(planner, route->ca_file, route->trusted, AUTHORITY_IN_FRONT);
    }
    const char *alone =
        add_home_file(planner, has_postgres ? ".postgresql/root.crt" : ".reach/guard.crt");
    point_variable(planner, "NODE_EXTRA_CA_CERTS", alone);
    if (!uses_system)
        return;
    read_system_authorities(planner);
    const char *bundle = system_bundle(planner);
    if (bundle)
        pin(planner, bundle, plan->system_authorities, AUTHORITY_IN_FRONT);
    for (size_t i = 0; i < COUNT(BUNDLE_VARIABLES); i++)
        point_variable(planner, BUNDLE_VARIABLES[i], bundle ?: alone);
    pin_key_stores(planner);
}
