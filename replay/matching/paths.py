"""Writes paths relative to the agent's working directory, so that the spellings of one path compare equal."""

import re
from typing import Any

from tracesieve.replay.matching.free_text import PATH_ARGUMENTS
from tracesieve.scorers.effects import find_script

_WORKING_DIRECTORY_PATTERNS = [
    re.compile(rf"(?:{label})(?:\W{{1,3}}(?:is|at|in))?[\s:=>`'\"は：]{{1,6}}((?:/[\w.@-]*[\w@-])+)", re.I | re.A)
    for label in (
        r"working dir(?:ectory)?|\bcwd|作業ディレクトリ",
        r"repo(?:sitory)?(?: root)?|project root|workspace(?: root)?|リポジトリ",
    )
]
_CHANGE_DIRECTORY = re.compile(r"\b(?:cd|pushd)\b")


def find_working_directory(instructions: str) -> str:
    """Return the absolute path that a system prompt gives as the working directory, or an empty string."""
    for pattern in _WORKING_DIRECTORY_PATTERNS:
        if directories := set(pattern.findall(instructions)):
            return str(directories.pop()) if len(directories) == 1 else ""
    return ""


def make_paths_relative(tool_name: str, arguments: dict[str, Any], working_directory: str) -> dict[str, Any]:
    """Return `arguments` without a redundant `./`, directory prefix or `cd`.

    Args:
        tool_name: The tool's name.
        arguments: The arguments of a call or a pattern. Only paths and shell commands are changed.
        working_directory: An absolute path, or an empty string if it is unknown.
    """
    relative_arguments = dict(arguments)
    for name in PATH_ARGUMENTS & arguments.keys():
        if isinstance(path := arguments[name], str):
            path = path.removeprefix(f"{working_directory}/") if working_directory else path
            relative_arguments[name] = path.removeprefix("./")
    script = find_script(tool_name, arguments) if working_directory else None
    if script and script.language == "shell" and isinstance(command := arguments[script.argument], str):
        directory = re.escape(working_directory)
        command = re.sub(rf"""^\s*cd\s+(["']?){directory}/?\1\s*(?:&&|;|\n)\s*""", "", command)
        if not _CHANGE_DIRECTORY.search(command):
            relative_arguments[script.argument] = re.sub(rf"""(?<![^\s"'=<>]){directory}/(?=[\w.*])""", "./", command)
    return relative_arguments
