"""The manual's examples, run as a reader would, and its links.

A `console` block is typed into one shell for the page, and must print what it shows. There `...`
stands for any text, or on a line of its own for any lines. A time stands for any time, and an ID
for the one that the command prints, there and in what follows. A command that shows nothing must
exit with 0. A block whose first line is `# NAME.yaml` is saved as that file. An `sh` block is not
run.
"""

import re
import tempfile
from pathlib import Path

import pytest

from world import PATIENCE, wait_until

pytestmark = pytest.mark.portable

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = {
    str(path.relative_to(CHECKOUT)): path.read_text()
    for path in sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.M)
ID = r"(?:ap_[0-9a-f]{16}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z"


def pattern_of(shown):
    wildcards = {r"^\.\.\.\n": r"(?:.*\n)*", r"\.\.\.": ".*", TIME: TIME, ID: f"({ID})"}
    kinds = "|".join(f"({wildcard})" for wildcard in wildcards)

    def replace(match):
        return (
            list(wildcards.values())[match.lastindex - 1]
            if match.lastindex
            else re.escape(match[0])
        )

    return re.sub(f"{kinds}|.", replace, shown, flags=re.M)


class Reader:
    """Sits at a shell in /home/you/try."""

    def __init__(self, world, home):
        self.folder = home / "try"
        self.folder.mkdir()
        self.world = world
        self.meanings = {"/home/you": str(world.own(home))}
        self.shell = world.start(
            world.on_host("bash"),
            cwd=world.own(self.folder),
            env={"PATH": f"{world.programs}:/usr/bin:/bin", "HOME": str(home), "USER": "you"},
            text=True,
        )

    def translate(self, text):
        for shown, real in self.meanings.items():
            text = text.replace(shown, real)
        return text

    def save(self, name, text):
        (self.folder / name).write_text(text)
        self.world.own(self.folder / name)

    def run(self, command):
        """Its two streams as a terminal would show them, and its exit status."""
        output, status = self.world.root / "output", self.world.root / "status"
        self.shell.stdin.write(f'(exit "${{last-0}}"); {{ {command}}} </dev/null >{output} 2>&1\n')
        self.shell.stdin.write(f"last=$?; echo $last >{status}.new; mv {status}.new {status}\n")
        self.shell.stdin.flush()
        wait_until(lambda: status.exists() or self.shell.poll() is not None)
        result = output.read_text(), int(status.read_text())
        output.unlink()
        status.unlink()
        return result

    def type(self, command, shown):
        printed, status = self.run(self.translate(command.replace("\n> ", "\n")))
        printed = printed.replace(self.meanings["/home/you"], "/home/you")
        match = re.fullmatch(pattern_of(shown), printed)
        assert match, f"$ {command}{printed}but the page shows:\n{shown}"
        assert shown or status == 0, command
        for example, real in zip(re.findall(ID, shown), match.groups()):
            assert self.meanings.setdefault(example, real) == real

    def leave(self):
        self.shell.communicate("jobs -p | xargs -r kill; wait\n", timeout=PATIENCE)


@pytest.fixture
def reader(world):
    # Hints about a folder in /tmp have more to say.
    with tempfile.TemporaryDirectory(prefix="reach-test-", dir="/var/tmp") as name:
        made = Reader(world, Path(name).resolve())
        yield made
        made.leave()


@pytest.mark.hosts("user")
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```console" in text])
def test_the_examples_print_what_the_page_shows(reader, page):
    for language, text in BLOCK.findall(PAGES[page]):
        if named := re.match(r"# (\w+\.yaml)\n", text):
            reader.save(named[1], text)
        elif language == "console":
            assert text.startswith("$ ")
            for command, shown in COMMAND.findall(text):
                reader.type(command, shown)


def test_every_guide_has_an_example_that_runs():
    guides = [name for name in PAGES if name.startswith("docs/guides/")]
    assert guides and [name for name in guides if "```console" not in PAGES[name]] == []


def test_only_what_needs_root_or_an_outside_server_is_not_run():
    blocks = [
        text
        for name, page in PAGES.items()
        for language, text in BLOCK.findall(page)
        if language == "sh" and name.startswith(("docs/guides/", "docs/reference/"))
    ]
    assert [text for text in blocks if not re.search(r"^sudo |\.example\.com", text, re.M)] == []
    assert len(blocks) <= 5


def links_in(name):
    """Each link's file, from the top of the checkout, and its anchor."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", PAGES[name])):
        path, _, anchor = link.partition("#")
        target = (CHECKOUT / name).parent / path if path else CHECKOUT / name
        yield str(target.resolve().relative_to(CHECKOUT)), anchor


def anchors_in(name):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", PAGES[name]), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_and_anchor_leads_somewhere():
    links = [(name, *link) for name in PAGES for link in links_in(name)]
    broken = [
        (name, path, anchor)
        for name, path, anchor in links
        if not (CHECKOUT / path).exists() or (anchor and anchor not in anchors_in(path))
    ]
    assert len(links) > 100 and broken == []


def test_the_index_lists_every_page():
    listed = {path for path, _ in links_in("README.md")}
    assert set(PAGES) - listed == {"README.md"}
