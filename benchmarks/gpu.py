"""The standard PCNN on a GPU, with the data already there, beside PyTorch."""

import argparse
import math

import torch
from timing import best_seconds, print_table

import pulsefield as pf

STEPS = 40
MODEL = pf.models.PCNN()


def torch_step(s, feed, link, threshold, y, count):
    p = torch.nn.functional.pad(y, (1, 1, 1, 1))
    corners = p[:-2, :-2] + p[:-2, 2:] + p[2:, :-2] + p[2:, 2:]
    near = 0.5 * corners + (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:])
    feed = math.exp(-MODEL.alpha_f) * feed + MODEL.v_f * near + s
    link = math.exp(-MODEL.alpha_l) * link + MODEL.v_l * near
    threshold = math.exp(-MODEL.alpha_e) * threshold + MODEL.v_e * y
    y = (feed * (1 + MODEL.beta * link) > threshold).to(s.dtype)
    return feed, link, threshold, y, count + y


def torch_count(step, s):
    state = [torch.full_like(s, start) for start in (0, 0, MODEL.e0, 0, 0)]
    for _ in range(STEPS):
        state = step(s, *state)
    return state[-1]


def waited(job):
    def run():
        job()
        torch.cuda.synchronize()

    return run


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192)
    side = parser.parse_args().side
    s = torch.rand((side, side), device="cuda", generator=torch.Generator("cuda").manual_seed(0))
    compiled = torch.compile(torch_step)
    jobs = {
        "pulsefield": lambda: pf.run(MODEL, s, STEPS, "count", backend="cuda").count,
        "PyTorch, eager": lambda: torch_count(torch_step, s),
        "torch.compile": lambda: torch_count(compiled, s),
    }
    on_cpu = pf.run(MODEL, s.cpu().numpy(), STEPS, "count", backend="cpu").count
    assert (jobs["pulsefield"]().cpu().numpy() == on_cpu).all(), "the GPU and the CPU disagree"
    times = best_seconds(*map(waited, jobs.values()))
    print(torch.cuda.get_device_name())
    print_table(
        ["", "Billion updates a second", "Time over ours"],
        (
            (name, f"{side**2 * STEPS / time / 1e9:.0f}", f"{time / times[0]:.1f}")
            for name, time in zip(jobs, times, strict=True)
        ),
    )
