"""Verifies that the manual's examples run, that its links resolve, and that it documents every setting."""

import re
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pytest
import typer
from markdown_it import MarkdownIt

from tracesieve.cli.main import build_cli
from tracesieve.common.yaml_loader import parse_yaml
from tracesieve.schemas.config import Config
from tracesieve.schemas.fixture import Fixture
from tracesieve.services.config_loader import load_config

REPOSITORY_ROOT = Path(__file__).parents[2]
PAGES = [REPOSITORY_ROOT / "README.md", *sorted((REPOSITORY_ROOT / "docs").glob("*.md"))]
TOKENS_BY_PAGE = {
    page: MarkdownIt("gfm-like", {"linkify": False}).parse(page.read_text(encoding="utf-8")) for page in PAGES
}
# Captures the arguments of a `tracesieve` command in a shell line.
COMMAND_PATTERN = re.compile(r"(?:^|[|&] |uv run |=\S+ )tracesieve ([^|&<>;]*)")


class Example(NamedTuple):
    location: str
    text: str


def find_code_blocks(language):
    return [
        Example(f"{page.name}:{token.map[0] + 1}", token.content)
        for page, tokens in TOKENS_BY_PAGE.items()
        for token in tokens
        if token.type == "fence" and token.info == language
    ]


def find_commands():
    return [
        Example(block.location, match[1])
        for block in find_code_blocks("sh")
        for line in block.text.replace("\\\n", " ").splitlines()
        if (match := COMMAND_PATTERN.search(line))
    ]


def list_anchors(page):
    token_pairs = pairwise(TOKENS_BY_PAGE[page])
    headings = [next_token.content for token, next_token in token_pairs if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def parametrize_examples(examples):
    assert examples
    return pytest.mark.parametrize("text", [pytest.param(example.text, id=example.location) for example in examples])


@parametrize_examples(find_code_blocks("yaml"))
def test_config_example_loads(text, tmp_path):
    (tmp_path / "tracesieve.yaml").write_text(text, encoding="utf-8")
    source = load_config(tmp_path / "tracesieve.yaml")
    assert source.config.model_fields_set
    if not re.search(r"type: \S+:\S+", text):  # A custom scorer's module is not available to import.
        source.build_scorers()


@parametrize_examples(find_code_blocks("yaml fixture"))
def test_fixture_example_loads(text):
    assert parse_yaml(text.encode(), Fixture, "fixture.yaml").id


@parametrize_examples(find_code_blocks("python"))
def test_python_example_runs(text, tmp_path):
    (tmp_path / "example.py").write_text(text, encoding="utf-8")
    process = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


@parametrize_examples(find_commands())
def test_command_example_uses_existing_options(text):
    arguments = shlex.split(text, comments=True)
    command = typer.main.get_command(build_cli())
    while hasattr(command, "commands") and arguments[0] != "--help":
        command = command.commands[arguments.pop(0)]
    valid_options = {name for parameter in command.params for name in [*parameter.opts, *parameter.secondary_opts]}
    used_options = {argument.partition("=")[0] for argument in arguments if argument.startswith("--")}
    assert used_options <= {"--help", *valid_options}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    inline_tokens = [child for token in TOKENS_BY_PAGE[page] for child in token.children or []]
    for token in inline_tokens:
        link = token.attrs.get("href") or token.attrs.get("src")
        if not link or "://" in link:
            continue
        relative_path, _, anchor = link.partition("#")
        target = (page.parent / relative_path).resolve() if relative_path else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


def test_manual_mentions_every_setting():
    schema = Config.model_json_schema()
    manual = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    settings = {name for model in [schema, *schema["$defs"].values()] for name in model.get("properties", ())}
    assert settings - set(re.findall(r"\w+", manual)) == set()
