"""Running someone's own method: one function that takes a recording's path and returns its segments.

As a program, `python -m analysis.plugins MODULE:FUNCTION` answers the requests of `analysis.methods.process`.
"""

from __future__ import annotations

import inspect
import json
import os
import pkgutil
import re
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import asdict
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from analysis.errors import InputError
from analysis.formats.objects import as_structure
from analysis.methods import METHODS, Method, Parameter, method_named
from analysis.methods.catalogue import OwnMethod
from analysis.methods.process import IDLE_SECONDS, MethodFailed
from analysis.readings import ALGORITHM, Reading
from analysis.seconds import clock
from analysis.structure import OVERRUN, Structure


class LocalMethod(OwnMethod):
    """A function of the person at the keyboard, which runs in their process. A server never makes one."""

    __slots__ = ()

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return parameters_of(load(self.target))

    def clean(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Any other argument that the function takes, such as a model or its path, is handed to it as it is."""
        listed = {parameter.name for parameter in self.parameters}
        others = {name: value for name, value in given.items() if name not in listed}
        try:
            inspect.signature(load(self.target)).bind("path", **others)
        except TypeError as error:
            raise InputError(f"{self.name} cannot be called with a path and those parameters: {error}") from None
        return Method.clean(self, {name: given[name] for name in given.keys() & listed}) | others


def method_for(given: str | Callable[..., Any]) -> Method:
    """A built-in or installed method by its name, or a function, which may be given as `module:function`."""
    if callable(given):
        return LocalMethod(getattr(given, "__name__", type(given).__name__), "", "", (), version="", target=given)
    if ":" not in given:
        return method_named(given)
    load(given.strip())
    name = re.split("[:.]", given.strip())[-1]
    return LocalMethod(f"{name}-own" if name in METHODS else name, "", "", (), version="", target=given.strip())


def load(target: str | Callable[..., Any]) -> Callable[..., Any]:
    """The function that `module:function` names."""
    if callable(target):
        return target
    if target.partition(":")[0] == "analysis":
        raise InputError(f"{target}: Songform has a package named 'analysis' itself, so rename your analysis.py")
    try:
        function = pkgutil.resolve_name(target)
    except (Exception, SystemExit) as error:
        raise InputError(f"{target} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise InputError(f"{target} is not a function")
    return function


def parameters_of(function: Callable[..., Any]) -> tuple[Parameter, ...]:
    """The arguments after the path whose defaults are numbers, text or truth values. `Annotated` text is their help."""
    signature = inspect.signature(function)
    with suppress(NameError, TypeError, AttributeError):
        signature = inspect.signature(function, eval_str=True)
    found = []
    for argument in list(signature.parameters.values())[1:]:
        if type(argument.default) in (bool, int, float, str):
            hint = argument.annotation
            default = float(argument.default) if getattr(hint, "__origin__", hint) is float else argument.default
            help_text = next((text for text in getattr(hint, "__metadata__", ()) if isinstance(text, str)), "")
            found.append(Parameter(argument.name, default, help_text))
    return tuple(found)


def run_own(
    method: OwnMethod, path: Path, duration: float, given: Mapping[str, Any], *, time_limit: float | None = None
) -> Reading:
    """The method's annotation of the recording at `path`, which lasts `duration` seconds.

    With `time_limit`, in seconds, it runs in another process and any fault is a MethodFailed. Without, it runs in this
    one, and its own exceptions reach the caller.
    """
    values = method.clean(given)
    if time_limit is None:
        structure = _call(load(method.target), path, values)
    else:
        structure = Structure.from_dict(method.process.ask({"path": str(path), "parameters": values}, time_limit))
    if structure.end > duration + OVERRUN:
        raise MethodFailed(
            f"{method.name} returned times up to {clock(structure.end)} for a recording of {clock(duration)}; "
            "they must be seconds"
        )
    provenance = {"method": method.name, "version": method.version, "parameters": values}
    return Reading(structure, method.name, ALGORITHM, provenance)


@contextmanager
def as_wav(recording: IO[bytes]) -> Iterator[Path]:
    """A stored recording as a WAV file, which every library reads, on the time axis that annotators hear."""
    from analysis.audio.decode import open_audio
    from analysis.audio.playback import AudioWriter

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "song.wav")
        with open_audio(recording) as audio, AudioWriter(path, audio.rate, audio.channels, encoding=".wav") as writer:
            for block in audio.blocks:
                writer.write(block)
        yield path


def _call(function: Callable[..., Any], path: Path, values: Mapping[str, Any]) -> Structure:
    with redirect_stdout(sys.stderr):
        result = function(str(path), **values)
        result = list(result) if inspect.isgenerator(result) else result
    try:
        return as_structure(result)
    except InputError as error:
        raise MethodFailed(f"what {getattr(function, '__name__', 'it')} returned cannot be used: {error}") from None


def answer(target: str, request: dict[str, Any]) -> Any:
    """For a `path` and `parameters`, the structure as JSON. For an empty request, the function's parameters."""
    function = load(target)
    if not request:
        return [asdict(parameter) for parameter in parameters_of(function)]
    return _call(function, Path(request["path"]), request["parameters"]).to_dict()


def _serve(target: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the method prints must not pass for an answer.
    requests: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        for line in os.fdopen(os.dup(0)):
            requests.put(line)
        os._exit(0)  # Whoever asked is gone.

    threading.Thread(target=listen, daemon=True).start()
    with suppress(Empty):
        while request := requests.get(timeout=IDLE_SECONDS):
            try:
                reply = {"result": answer(target, json.loads(request))}
            except (InputError, MethodFailed) as error:
                reply = {"error": str(error)}
            except Exception as error:
                traceback.print_exc()
                reply = {"error": f"{target} raised {type(error).__name__}: {str(error)[:300]}"}
            print(json.dumps(reply), file=answers, flush=True)
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
