"""The pages that each list one thing: words, library calls and stored objects."""

import inspect
from collections.abc import Iterator
from typing import Any

import regimecast
from docs.generate.markdown import one_line, table
from postproc.names import REGIME_NAMES
from tasks.base.store.kinds import KINDS
from tasks.site.glossary import STORIES, TERMS

STORE_INTRODUCTION = """\
[Storage](../storage.md) explains each life. `checks/` in a bucket, and `.drafts/` and `.lock` in a
folder, are scratch."""


def glossary() -> Iterator[str]:
    yield "# Glossary"
    yield "\n".join(f"- **{term}.** {meaning}" for term, meaning in TERMS.items())
    yield "## The seven regimes"
    yield "The weather is a tendency that is reported for each, and not measured by this service."
    yield table(
        ["Code", "Regime", "The flow", "In winter"],
        ((f"`{c}`", REGIME_NAMES[c], story.flow, story.winter) for c, story in STORIES.items()),
    )


def stored_objects() -> Iterator[str]:
    yield from ("# Stored objects", STORE_INTRODUCTION)
    yield table(
        ["Key", "Holds", "Life", "If it is lost or damaged"],
        (
            (f"`{k.pattern}`", k.holds, k.life, "" if k.remedy.startswith("Nothing") else k.remedy)
            for k in KINDS
        ),
    )


def library() -> Iterator[str]:
    yield "# Library calls"
    yield "[The library](../library.md) has examples, and `help()` gives each call's details."
    calls = {"regimecast.open": regimecast.open}
    for owner in (regimecast.Site, regimecast.Bulletin):
        public = {name: call for name, call in vars(owner).items() if not name.startswith("_")}
        calls |= {f"{owner.__name__.lower()}.{name}": call for name, call in public.items()}
    yield table(
        ["Call", "Gives"], ((f"`{n}{_arguments(c)}`", _summary(c)) for n, c in calls.items())
    )
    yield "A bulletin also has its `start`, why it is `withdrawn` if so, and its JSON as `data`."
    errors = (regimecast.RegimecastError, *_subclasses(regimecast.RegimecastError))
    yield table(["Error", "When"], ((f"`{error.__name__}`", _summary(error)) for error in errors))
    yield "A bad argument raises `ValueError`, as does a range that reaches outside the paths."


def _subclasses(error: type) -> Iterator[type]:
    for subclass in error.__subclasses__():
        yield from (subclass, *_subclasses(subclass))


def _summary(documented: Any) -> str:
    return one_line((inspect.getdoc(documented) or "").partition("\n\n")[0])


def _arguments(call: Any) -> str:
    if not inspect.isfunction(call):
        return ""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(call).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))
