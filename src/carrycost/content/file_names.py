"""Tell a file's name from other text that an argument may hold: a URL, a query or a sentence."""

import re

from carrycost.content.known_words import words

_MAX_PATH_CHARS = 500
_EXTENSIONS = words(
    "adoc asm astro avro bash bat bazel bib bin bz2 bzl c cc cfg cjs clj cljs cmake cmd conf "
    "config cpp cs csproj css csv cts cu cue cxx dart db diff dockerfile docx ejs el elm env erb "
    "erl err ex example exs f90 feature fish fs gd gemspec gif glsl go gql gradle graphql groovy "
    "gz h har hbs hcl heex hh hpp hrl hs htm html ico ini ipynb j2 java jinja jl jpeg jpg js json "
    "json5 jsonc jsonl jsx kt kts lean less lisp lock log lua m map md mdc mdx mjs mk ml mli mm "
    "mod mp3 mp4 mts ndjson nim nix odt out output parquet patch pdf php pl plist pm png po pptx "
    "prisma properties proto ps1 psm1 py pyi pyx qml r rake razor rb rmd rs rst rtf sass sbt scala "
    "scm scss service sh snap sol sql sqlite sum sv svelte svg swift tar tcl templ tex tf tfvars "
    "tgz tmpl toml tpl ts tsv tsx twig txt v vb vhd vim vue wasm wav webp xaml xls xlsx xml yaml "
    "yml zig zip zsh"
)
_BARE_NAMES = words("CHANGELOG CODEOWNERS Containerfile Dockerfile Gemfile Jenkinsfile Justfile "
                    "LICENSE Makefile Procfile README Rakefile Vagrantfile")  # fmt: skip
_has_foreign_mark = re.compile(r'[\x00-\x1f?"<>|]').search
_SECRET_FORM = (
    r"://|^(?![A-Za-z]:[/\\])[^/\\]*?(?<!\d):"  # a URL, or user:password@host/database
    r"|(?:=|:(?!(?<=\d:)\d))[^/\\]*$"  # in a base name, a colon belongs only to a time of day
)
_is_absolute = re.compile(r"[/\\~]|[A-Za-z]:[/\\]").match


def has_known_type(name: str) -> bool:
    """Say whether a base name is surely a file's: `a.json` and `Makefile`, but not `jane.doe`."""
    _, dot, extension = name.rpartition(".")
    return extension.lower() in _EXTENSIONS if dot else name in _BARE_NAMES


def may_be_path(text: str) -> bool:
    """Say whether a text can be taken for a path, in a place where one is expected."""
    if not 0 < len(text) <= _MAX_PATH_CHARS or _has_foreign_mark(text):
        return False
    if (":" in text or "=" in text) and re.search(_SECRET_FORM, text):
        return False
    return " " not in text or bool(_is_absolute(text)) or has_known_type(text)


def is_surely_file(text: str) -> bool:
    """Say whether a text names a file, in a place that may hold anything."""
    name = text.rpartition("/")[2].rpartition("\\")[2]
    is_one_name = " " not in text or bool(_is_absolute(text))
    return is_one_name and "@" not in name and has_known_type(name) and may_be_path(text)
