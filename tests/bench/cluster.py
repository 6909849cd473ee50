"""Boots many nodes from one head, by HTTP and by multicast, and prints the times.

All nodes share this machine's CPUs. So the head's link is made slow and the images small, until the
link is the bottleneck, as it is in a real cluster. Two columns show whether it was."""

import argparse
import os
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import measure
import plot

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import storms  # noqa: E402
from harness import CHECKOUT  # noqa: E402

MIB = 1 << 20
PAGE = CHECKOUT / "docs/large-cluster.md"
FIGURES = re.compile(r"(?<=<!-- make bench-cluster -->\n).*(?=<!-- end -->)", re.DOTALL)
# The card that costs this machine least: 3 MiB for each node, and few register accesses.
CARD = "connectx5,init_pages=16"
KERNEL_MIB = 1
SPARE_RAM_MIB = 64
ANNOUNCE_S = 0.15  # uftp's shortest wait before each pass
PLOTTED_NODES = 1000
SITE_STREAM_MBPS = 2000  # the default of ibboot-serve, where the lab's own is lower


@dataclass(frozen=True)
class Storm:
    nodes: int
    mib: int  # the kernel and the initrd together
    mbps: int | None  # the head's link
    multicast: bool
    spread_s: float = 0
    stream_mbps: int | None = None  # or nine tenths of the link

    @property
    def copy_s(self):
        return self.mib * MIB * 8 / (self.mbps * 1e6)

    def __str__(self):
        return (f"{self.nodes}" + (f", over {self.spread_s:g} s" if self.spread_s else "")
                + f" | {self.mib} | {self.mbps or 'no limit'} | "
                + ("yes" if self.multicast else "no")
                + (f", streams at {self.stream_mbps} Mb/s" if self.stream_mbps else ""))


@dataclass(frozen=True)
class Outcome:
    seconds: float  # from the first node's first line to the last node's kernel
    copies: float  # all that the head sent, in units of the images
    cpu_s: float  # of the whole run


class Bench:
    def __init__(self, options, lab):
        self.options, self.lab = options, lab
        self.runs, self.targets, self.met = [], [], True

    def boot(self, storm):
        """Fails unless every node has the right bytes."""
        root = self.lab.root
        digests = {"kernel": storms.shorten_kernel(root, KERNEL_MIB * MIB),
                   "initrd": root.random_file("initrd.img", (storm.mib - KERNEL_MIB) * MIB)}
        arguments = ["--via", "host", "--firmware", measure.BUILD / "plain/ibboot-host",
                     "--nodes", storm.nodes, "--memory", 2 * storm.mib + SPARE_RAM_MIB,
                     "--spread", storm.spread_s, "--hca", CARD]
        arguments += ["--head-rate", storm.mbps] if storm.mbps else []
        arguments += ["--multicast"] if storm.multicast else []
        arguments += [f"--serve-args=--rate {storm.stream_mbps}"] if storm.stream_mbps else []
        before = sum(os.times()[2:4])
        with self.lab.start(*arguments, *self.options.lab, until="host: booted",
                            timeout=self.options.timeout) as run:
            result = run.wait(self.options.timeout + 60)
        storms.assert_all_booted(result, storm.nodes, digests)
        return Outcome(run.output_times[-1] - run.output_times[0],
                       result.stats["head_bytes_out"] / (storm.mib * MIB),
                       sum(os.times()[2:4]) - before)

    def in_turns(self, *chosen, runs=1):
        """The median run of each."""
        rounds = [[self.boot(storm) for storm in chosen] for _ in range(runs)]
        medians = []
        for storm, outcomes in zip(chosen, zip(*rounds)):
            by_time = {outcome.seconds: outcome for outcome in outcomes}
            medians.append(by_time[statistics.median_low(by_time)])
            self.record(storm, medians[-1])
        return medians

    def record(self, storm, outcome):
        seconds = outcome.seconds
        busy = (f"{outcome.copies * storm.copy_s / seconds:.0%} | "
                f"{outcome.cpu_s / seconds / os.cpu_count():.0%}" if storm.mbps else "|")
        self.runs.append(f"| {storm} | {seconds:.2f} | {outcome.copies:.2f} | {busy} |")
        print(self.runs[-1], flush=True)

    def judge(self, title, value, *, most=None, least=None):
        met = value <= most if most else value >= least
        wanted = f"at most {most}" if most else f"at least {least}"
        self.targets.append(f"| {title} | {value:.2f} | {wanted}{'' if met else ': **missed**'} |")
        self.met &= met

    def curve(self):
        options = self.options
        self.http, self.multicast = {}, {}
        for nodes in sorted({1, *options.nodes}):
            pair = (Storm(nodes, options.mib, options.mbps, each) for each in (False, True))
            self.http[nodes], self.multicast[nodes] = (
                outcome.seconds
                for outcome in self.in_turns(*pair, runs=options.runs if nodes == 1 else 1))
        most = max(self.http)
        self.judge(f"Time of {most} nodes by multicast, against one node by HTTP",
                   self.multicast[most] / self.http[1], most=3)
        self.judge(f"Time of {most} nodes by HTTP, against multicast",
                   self.http[most] / self.multicast[most], least=10)
        self.judge("Time of one node with a catalogue, against without: slow link",
                   self.multicast[1] / self.http[1], most=1.1)

    def alone(self):
        mib = self.options.alone_mib
        without, listed = self.in_turns(Storm(1, mib, None, False),
                                        Storm(1, mib, None, True, stream_mbps=SITE_STREAM_MBPS),
                                        runs=3 * self.options.runs)
        self.judge("Time of one node with a catalogue, against without: no limit",
                   listed.seconds / without.seconds, most=1.1)

    def ramp(self):
        options = self.options
        outcome, = self.in_turns(Storm(options.ramp_nodes, options.ramp_mib, options.ramp_mbps,
                                       True, options.ramp_seconds, options.ramp_stream_mbps))
        self.judge(f"Copies sent to {options.ramp_nodes} nodes, powered on over "
                   f"{options.ramp_seconds:g} s", outcome.copies, most=4)

    def picture(self):
        """HTTP sends a copy to each node. Multicast needs two passes of each of the two images if
        some nodes come late, and one if none does; the line is for two."""
        options = self.options
        copy_s = Storm(1, options.mib, options.mbps, False).copy_s
        return plot.draw(
            "Time until the last node has booted",
            f"{options.mib} MiB for each node, from a head whose link carries {options.mbps} Mb/s",
            [plot.Curve("HTTP", "#c2410c", self.http,
                        {nodes: nodes * copy_s for nodes in (1, PLOTTED_NODES)}),
             plot.Curve("Multicast", "#1d4ed8", self.multicast,
                        dict.fromkeys((1, PLOTTED_NODES), 2 * (copy_s + 2 * ANNOUNCE_S)))])


RUNS_HEADING = ["| Nodes | MiB | Link (Mb/s) | Catalogue | Seconds | Copies sent | Link busy "
                "| CPUs busy |", "|---" * 8 + "|"]
TARGETS_HEADING = ["| Comparison | Result | Aim |", "|---|---|---|"]
PARTS = "alone", "curve", "ramp"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--nodes", type=int, nargs="+", default=[3, 10, 100], help="the points of the curve")
    add("--mib", type=int, default=8)
    add("--mbps", type=int, default=20)
    add("--alone-mib", type=int, default=256, help="for one node on a link with no limit")
    add("--ramp-nodes", type=int, default=500)
    add("--ramp-seconds", type=float, default=10)
    add("--ramp-mib", type=int, default=16)
    add("--ramp-mbps", type=int, default=16)
    add("--ramp-stream-mbps", type=int, default=4, help="two cores copy no more to 500 nodes")
    add("--runs", type=int, default=5, help="of each boot of one node")
    add("--timeout", type=int, default=900, help="seconds for one storm")
    add("--publish", action="store_true", help=f"write the figures and the plot into {PAGE.name}")
    add("--lab", nargs=argparse.REMAINDER, default=[], help="the rest goes to iblab boot")
    options = parser.parse_args()
    if options.publish and set(options.parts) != set(PARTS):
        parser.error("--publish needs all the parts")
    return options


def main():
    options = parse_arguments()
    print("", *RUNS_HEADING, sep="\n")
    with tempfile.TemporaryDirectory(prefix="bench") as directory:
        bench = Bench(options, measure.Lab(Path(directory)))
        for part in options.parts:
            getattr(bench, part)()
    targets = "\n".join(["", *TARGETS_HEADING, *bench.targets, ""])
    print(targets)
    if "curve" in options.parts:
        picture = (PAGE.parent if options.publish else measure.BUILD) / "large-cluster.svg"
        picture.write_text(bench.picture())
        print(f"The plot is {picture}")
    if options.publish:
        tables = "\n".join([*RUNS_HEADING, *bench.runs, targets])
        PAGE.write_text(FIGURES.sub(lambda _: tables, PAGE.read_text()))
    return 0 if bench.met else 1


if __name__ == "__main__":
    sys.exit(main())
