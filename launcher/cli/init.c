/* reach init */
#include <fcntl.h>

#include "base/text.h"
#include "cli/commands.h"

static const char STARTER[] =
    "# What each tool may touch. Paths are relative to this file.\n"
    "#   reach check                        finds mistakes in it\n"
    "#   reach explain read_only            shows all that a tool gets\n"
    "#   reach-exec --tool read_only -- ls  runs a command as that tool\n"
    "version: \"1.0\"\n"
    "\n"
    "reach:\n"
    "  # A data source is a set of files and services that tools may query.\n"
    "  # data:\n"
    "  #   - source: orders\n"
    "  #     paths: [./data/orders.db]\n"
    "  #     endpoints: [\"127.0.0.1:5432\"]\n"
    "\n"
    "  tools:\n"
    "    - name: read_only\n"
    "      description: Runs any command. It may read the current folder, and changes nothing.\n"
    "      permission_level: read          # it writes only to $TMPDIR, which is gone afterwards\n"
    "      sandbox:\n"
    "        read: [$CWD]                  # the caller's folder; never / or a home folder\n"
    "        deny: &secrets                # beats every grant\n"
    "          - \"**/.env*\"                # .env, .env.local, .envrc and the like\n"
    "          - \"!**/.env*.example\"       # but not their templates\n"
    "          - \"!**/.env*.sample\"\n"
    "          - \"!**/.env*.template\"\n"
    "          - \"!**/.env*.dist\"\n"
    "        # exec: [~/.pyenv]            # a runtime outside the system's folders\n"
    "\n"
    "    # - name: build\n"
    "    #   description: Builds the project.\n"
    "    #   permission_level: write\n"
    "    #   require_approval: false       # else each call waits for `reach approvals approve`\n"
    "    #   command: [make]\n"
    "    #   sandbox:\n"
    "    #     write: [$CWD]\n"
    "    #     deny: *secrets\n"
    "    #     read_only: [$CWD/.git]      # or $CWD/.git/hooks, to let it commit\n"
    "    #     network: [\"example.com:443\"]\n"
    "    #     limits: {memory: 2G, timeout: 5m}\n";

#define EXISTS "%s exists already; edit it, or name another file with --manifest"

static bool write_starter(const char *path, Error *error)
{
    SCOPED_FD int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 && errno == EEXIST)
        return fail(error, REASON_USAGE, EXISTS, path);
    if (fd >= 0 && write_all(fd, STARTER, strlen(STARTER)))
        return true;
    error_set(error, REASON_USAGE, 0, "cannot write %s: %m; name another place with --manifest",
              path);
    if (fd >= 0)
        unlink(path);
    return false;
}

static int run(Arena *arena, const Arguments *arguments)
{
    (void)arena;
    const char *given = option_value(arguments, "manifest");
    const char *found;
    Error error;
    if (!given && manifest_locate(NULL, &found, &error) && access(found, F_OK) == 0) {
        error_set(&error, REASON_USAGE, 0, EXISTS, found);
        return trouble(&error);
    }
    const char *from_environment = getenv("REACH_MANIFEST");
    const char *path = given
                           ?: from_environment && *from_environment ? from_environment
                                                                    : MANIFEST_NAME;
    if (!write_starter(path, &error))
        return trouble(&error);
    if (option_value(arguments, "json"))
        print_json(json_pack("{so}", "manifest", json_name(path)));
    else
        print_line(stdout, "wrote %s; try: reach-exec %s%s%s--tool read_only -- ls", path,
                   given ? "--manifest " : "", given ?: "", given ? " " : "");
    return STATUS_FINE;
}

const Command COMMAND_INIT = {
    "init",
    {"reach init", "Writes a commented starter manifest.\nIt never replaces a file.", "reach init",
     (const Option[]){
         {"manifest", "FILE", "where to write it; else ./" MANIFEST_NAME}, OPTION_JSON, {0}}},
    .run = run,
};
