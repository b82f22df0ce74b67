"""The work of `run` for one input: scale it, run the network on each time point, and save the results."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import io, presets, views
from ..arrays import Array
from ..engine import Pulses, Result, run, schedule
from ..errors import InputError
from ..io.frames import Frames
from .batch import Item
from .model_choice import own_code

_SHEET_STEPS = 40
_MOST_SHOWN_STEPS = 300
_SHOWN_PULSE_BITS = 2**30
_SCREEN_SIDE = 512


@dataclass(frozen=True)
class Recording:
    preset: presets.Preset
    model_name: str | None
    save: Collection[str]
    channel: int | None
    backend: str
    threads: int | None

    def __call__(self, item: Item) -> tuple[str, dict[str, Any]]:
        channels = self._channels(item.sources)
        frames = channels[0]
        preset_text = (
            presets.to_toml(self.preset, len(frames.axes.removesuffix("S"))) if "preset" in self.save else ""
        )
        paths = self._claim(item, frames)
        stated = self.preset.options.get("data_range")
        ranges = [each.stimulus_range(stated) for each in channels]
        arrays: dict[str, list[Array]] = {"count": [], "first": []}
        series, silent = [], 0
        with ExitStack() as stack:
            if "pulses" in paths:
                temporary = stack.enter_context(io.new_file(paths["pulses"], force=item.outputs.force))
                archive = stack.enter_context(
                    zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
                )
            for time in range(len(frames)):

                def progress(share: float, time: int = time) -> None:
                    item.progress((time + share) / len(frames))

                stimuli = [each.stimulus(time, stated) for each in channels]
                result = self._run(
                    stimuli, self._records(stimuli[0].size, shown=time == 0), progress=progress
                )
                series.append(result.series)
                silent += int(np.count_nonzero(result.first == 0)) if self._until_fired else 0
                for name in arrays.keys() & paths.keys():
                    arrays[name].append(getattr(result, name).astype(self._dtype))
                if "pulses" in paths:
                    _stream(archive, "pulses" if len(frames) == 1 else f"t{time}", result.pulses)
                if time == 0:
                    parameters = result.model.parameters
                    self._show(item, paths, stimuli, result)
                del result, stimuli
        for name in arrays.keys() & paths.keys():
            io.write_image(paths[name], frames.join(arrays.pop(name)), force=item.outputs.force)
        _save_series(item, paths, series)
        if "preset" in paths:
            with io.new_file(paths["preset"], force=item.outputs.force) as temporary:
                temporary.write_text(preset_text, encoding="utf-8")

        steps, pulses = max(map(len, series)), sum(int(each.sum()) for each in series)
        if silent:
            item.warnings.append(
                f"stopped at the cap of {steps:,} steps with {silent:,} neurons yet to fire: "
                "raise --steps, or lower the black level with --range (a stimulus of 0 may never fire)"
            )
        elif not pulses:
            item.warnings.append("no neuron fired: check --range, --steps and the model's parameters")
        name = presets.model_name(type(self.preset.model))
        spans = " and ".join(dict.fromkeys(f"{low:g} to {high:g}" for low, high in ranges))
        facts = {"model": name, "parameters": parameters, "ranges": ranges, "steps": steps, "pulses": pulses}
        return f"{name}, {steps:,} steps, {pulses:,} pulses, range {spans}", facts | {"capped": silent > 0}

    @property
    def _schedule(self) -> tuple[int, bool]:
        options = self.preset.options
        return schedule(
            self.preset.model,
            options.get("steps"),
            options.get("until_fired"),
            options.get("fire_once", False),
        )

    @property
    def _most_steps(self) -> int:
        return self._schedule[0]

    @property
    def _until_fired(self) -> bool:
        return self._schedule[1]

    @property
    def _dtype(self) -> type:
        return np.uint16 if self._most_steps < 2**16 else np.int32

    def _channels(self, sources: list[Path]) -> list[Frames]:
        images = [io.read_image(source) for source in sources]
        sizes = dict(zip(images[0].axes, images[0].pixels.shape, strict=True))
        if self.preset.model.channels != 1 and len(images) == 1 and self.channel is None and "C" in sizes:
            return [Frames(images[0], channel) for channel in range(sizes["C"])]
        channels = [Frames(image, self.channel) for image in images]
        if len({len(each) for each in channels}) > 1:
            raise InputError("the channels differ in their number of time points: give them the same")
        return channels

    def _claim(self, item: Item, frames: Frames) -> dict[str, Path]:
        # A PNG of small counts looks black, and would be taken for a failed picture.
        array = io.lossless_suffix(frames.blank(self._dtype)).replace(".png", ".tif")
        files = {
            "count": {"count": array},
            "first": {"first": array},
            "series": {"series": ".csv"},
            "pulses": {"pulses": ".npz"},
            "pictures": {"count-picture": ".png", "first-picture": ".png"},
            "sheet": {"sheet": ".png"},
            "animation": {"animation": ".gif"},
            "plot": {"plot": ".png"},
            "preset": {"preset": ".toml"},
        }
        return {
            label: item.extra(label, suffix) for name in self.save for label, suffix in files[name].items()
        }

    def _records(self, neurons: int, shown: bool) -> set[str]:
        records = {"series"} | {"count", "first", "pulses"}.intersection(self.save)
        if self._until_fired:
            records.add("first")
        if shown and "pictures" in self.save:
            records |= {"count", "first"}
        if (
            shown
            and {"sheet", "animation"}.intersection(self.save)
            and self._most_steps <= _shown_steps(neurons)
        ):
            records.add("pulses")
        return records

    def _run(self, stimuli: list[Array], records: set[str], **changes: Any) -> Result:
        model = self.preset.model
        changes |= {"data_range": None, "backend": self.backend, "threads": self.threads}
        stimulus = stimuli[0] if model.channels == 1 else stimuli
        with own_code(self.model_name):
            return run(model, stimulus, record=records, **self.preset.options | changes)

    def _show(self, item: Item, paths: dict[str, Path], stimuli: list[Array], result: Result) -> None:
        """Save the pictures of one time point."""
        pictures: dict[str, Callable[[], Array]] = {
            "count-picture": lambda: _plots().heat_map(
                result.count, f"Pulses in {result.steps:,} steps", "pulses"
            ),
            "first-picture": lambda: _plots().heat_map(
                result.first,
                "Time matrix",
                "step of the first pulse",
                "magma_r",
                True,
            ),
            "sheet": lambda: _sheet(pulses, steps, result.series),
        }
        if paths.keys() & {"sheet", "animation"}:
            steps = min(result.steps, _shown_steps(stimuli[0].size))
            # Running the start again costs less than holding every pulse image of a long run.
            start = result if hasattr(result, "pulses") else self._run(stimuli, {"pulses"}, steps=steps)
            pulses = start.pulses
        for label in pictures.keys() & paths.keys():
            io.write_image(paths[label], pictures[label](), force=item.outputs.force)
        if "animation" in paths:
            io.write_animation(paths["animation"], _screens(pulses, steps), force=item.outputs.force)


def _plots() -> Any:
    """Matplotlib loads slowly, so only a run that plots pays for it."""
    from . import plots

    return plots


def _shown_steps(neurons: int) -> int:
    return min(_MOST_SHOWN_STEPS, max(_SHEET_STEPS, _SHOWN_PULSE_BITS // neurons))


def _screens(pulses: Pulses, steps: int) -> Iterator[Array]:
    return (views.fitted(views.plane(pulses[step]), _SCREEN_SIDE) for step in range(steps))


def _sheet(pulses: Pulses, steps: int, series: Array) -> Array:
    if len(pulses.shape) == 2:
        return _plots().raster([screen[0] for screen in _screens(pulses, steps)], pulses.shape[1], "Pulses")
    chosen = np.arange(steps)
    if steps > _SHEET_STEPS:
        chosen = np.sort(np.argsort(-series[:steps], kind="stable")[:_SHEET_STEPS])
    return views.contact_sheet((f"step {step + 1}", views.plane(pulses[step])) for step in chosen)


def _stream(archive: zipfile.ZipFile, name: str, pulses: Pulses) -> None:
    """Add the pulse images to an NPZ file as one array, unpacking a step at a time."""
    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "|b1", "fortran_order": False, "shape": pulses.shape}
        )
        for image in pulses:
            file.write(image.tobytes())


def _save_series(item: Item, paths: dict[str, Path], series: list[Array]) -> None:
    if "series" in paths:
        timed = len(series) > 1
        with io.new_file(paths["series"], force=item.outputs.force) as temporary, temporary.open("w") as file:
            file.write("time," * timed + "step,pulses\n")
            for time, values in enumerate(series):
                file.writelines(
                    f"{time}," * timed + f"{step},{value}\n" for step, value in enumerate(values, 1)
                )
    if "plot" in paths:
        plot = _plots().curves(series, "Time series", "step", "pulses")
        io.write_image(paths["plot"], plot, force=item.outputs.force)
