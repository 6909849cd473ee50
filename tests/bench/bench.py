"""Runs ibboot and a peer in turns on the same model and servers, and prints a table."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import measure
import memory
import workloads

HTTP = "http://${next-server}/"
HTTPS = "https://${next-server}/"
TFTP = "tftp://${next-server}/"
NFS = "nfs://${next-server}/srv/"
WINDOW_PORT = 6969
BOOT_MIB = 42
MEMORY_ROW_MIB = 100, 1000
NO_PROXY_WAIT = "dhcp-option-force=encap:175,176,1b\n"
NO_PROMPT_NO_IPV6 = "-append 'ifconf -c dhcp && chain tftp://${next-server}/${filename}'"


@dataclass(frozen=True)
class Download:
    prefix: str = HTTP
    share: float = 1  # of --mib
    lossless: bool = True
    fault: str = ""
    linux_mode: str = ""  # IPoIB's, on the Linux head; empty for the embedded head
    workload: Callable = workloads.fetch
    host: bool = False  # the optimised host build: unlike QEMU, it has the real CPU's instructions
    ethernet: bool = False
    peer: bool = False


@dataclass(frozen=True)
class Boot:
    waits: bool = True
    peer: bool = False


def against_peer(run):
    return run, replace(run, peer=True)


# A title, what is measured, and what it is compared with.
ROWS = {
    "http": ("HTTP, lossless", *against_peer(Download())),
    "dropping": ("HTTP, dropping as a card does", *against_peer(Download(lossless=False))),
    "ethernet": ("HTTP on an Ethernet port, lossless", *against_peer(Download(ethernet=True))),
    "tftp": ("TFTP from dnsmasq", *against_peer(Download(TFTP, 1 / 8))),
    "window": ("TFTP from atftpd, which grants a window",
               *against_peer(Download(f"tftp://${{next-server}}:{WINDOW_PORT}/", 1 / 8))),
    "loss": ("HTTP with 1% loss each way", *against_peer(Download(share=1 / 16, fault="loss=1"))),
    "boot": ("Boot, both with defaults", *against_peer(Boot())),
    "nowait": ("Boot, the peer's waits turned off", Boot(), Boot(waits=False, peer=True)),
    "chunked": ("Chunked, against a known length",
                Download(HTTP + "chunked/"), Download(HTTP + "known/")),
    "unframed": ("Ended by close, against a known length",
                 Download(HTTP + "unframed/"), Download(HTTP + "known/")),
    "connected": ("From the Linux head, connected mode against datagrams",
                  Download(share=1 / 8, linux_mode="connected"),
                  Download(share=1 / 8, linux_mode="datagram")),
    "rdma": ("From the Linux head, NFS by RDMA against our HTTP",
             Download(NFS, linux_mode="datagram"), Download(linux_mode="datagram"),
             Download(linux_mode="datagram", share=1 / 8, peer=True)),
    "huge": ("Ten times the size, against the first row", Download(share=10), Download()),
    "hash": ("Host build: SHA-256, against BearSSL's",
             Download(workload=workloads.hash_fast, host=True),
             Download(workload=workloads.hash_by_bearssl, host=True)),
    "checked": ("Host build: HTTP with --sha256, against without",
                Download(workload=workloads.fetch_checked, host=True), Download(host=True)),
    "https": ("HTTPS", *against_peer(
        Download(HTTPS, 1 / 16, workload=workloads.fetch_after_handshake))),
    "extract": ("imgextract of gzip, by the size of its result",
                *against_peer(Download(share=1 / 8, workload=workloads.extract))),
}
BEYOND_DEBIANS_PEER = "https", "extract"
CARDS_WITH_ETHERNET = "hermon", "connectx3"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--firmware", type=Path, default=measure.IPXE_LKRN, help="the peer, as a .lkrn file")
    add("--hca", nargs="+", default=["hermon", "arbel", "connectx5"])
    add("--rows", nargs="+", choices=[*ROWS, "memory"],
        default=[name for name in (*ROWS, "memory") if name not in BEYOND_DEBIANS_PEER])
    add("--ca", type=Path, nargs=2, metavar=("CERTIFICATE", "KEY"),
        help="for the row https: the CA that the peer was built to trust")
    add("--mib", type=int, default=512, help="the size of the HTTP download; others follow it")
    add("--runs", type=int, default=3)
    add("--timeout", type=int, default=600, help="seconds for one download or boot")
    add("--lab", nargs=argparse.REMAINDER, default=[], help="the rest goes to iblab boot")
    options = parser.parse_args()
    if "https" in options.rows and not options.ca:
        parser.error("the row https needs --ca")
    return options


class Bench:
    def __init__(self, options, lab, hca):
        self.options, self.lab = options, lab
        self.common, self.on_ethernet = (
            ["--via", "lkrn", "--prealloc", "--hca", card, *options.lab]
            for card in (hca, f"{hca},port1=eth,port2=eth"))
        self.access_seconds = measure.access_seconds(lab, self.common)

    def mib_of(self, run):
        return BOOT_MIB if isinstance(run, Boot) else max(round(self.options.mib * run.share), 1)

    def sample(self, run):
        common = self.on_ethernet if isinstance(run, Download) and run.ethernet else self.common
        arguments = common + (["--firmware", self.options.firmware] if run.peer else [])
        if run.peer and not (isinstance(run, Boot) and run.waits):
            arguments += ["--dnsmasq", self.lab.file("nowait.conf", NO_PROXY_WAIT),
                          f"--node-args={NO_PROMPT_NO_IPV6}"]
        if isinstance(run, Boot):
            return measure.boot(self.lab, [*arguments, "--lossless"], BOOT_MIB,
                                self.options.timeout)
        arguments += ["--lossless"] if run.lossless else []
        arguments += ["--head", "linux", "--ipoib-mode", run.linux_mode] if run.linux_mode else []
        arguments += ["--nfs"] if run.prefix == NFS else []
        arguments += measure.atftpd(WINDOW_PORT) if f":{WINDOW_PORT}" in run.prefix else []
        if run.host:
            arguments += ["--via", "host", "--firmware", measure.BUILD / "plain/ibboot-host"]
        if run.prefix == HTTPS:
            server, stamped = workloads.https_arguments(self.lab, *self.options.ca,
                                                        measure.BUILD / "ibboot.lkrn")
            arguments += server + ([] if run.peer else ["--firmware", stamped])
        return measure.download(self.lab, arguments, run.workload, run.prefix, self.mib_of(run),
                                run.fault, self.options.timeout)

    def in_turns(self, runs):
        """A list of samples for each. One that fails is not run again, and has none."""
        samples = {run: [] for run in runs}
        failed = set()
        for run in self.options.runs * runs:
            try:
                samples[run] += [] if run in failed else [self.sample(run)]
            except AssertionError as error:
                print(f"{run} failed: {error}", file=sys.stderr)
                failed.add(run)
        return [[] if run in failed else samples[run] for run in runs]

    def net_rate(self, sample):
        """As if register accesses took no time; 0 if by that estimate nothing else did."""
        seconds = sample.seconds - sample.accesses * self.access_seconds
        return sample.mib / seconds if seconds > 0 else 0

    def print_row(self, name):
        title, *runs = ROWS[name]
        samples = self.in_turns(runs)
        title += f", {self.mib_of(runs[0])} MiB"
        if isinstance(runs[0], Boot):
            print_figures(title + " (s)", samples, lambda s: s.seconds, less_is_better=True)
        else:
            print_figures(title + " (MiB/s)", samples[:2], lambda s: s.rate)
        if name == "rdma":
            print_figures(f"The same against the peer's HTTP, of {self.mib_of(runs[2])} MiB",
                          samples[::2], lambda s: s.rate)
        if name == "http":
            print_figures("Register accesses per MiB", samples, lambda s: s.accesses / s.mib,
                          less_is_better=True)
            print_figures(f"With those taken out, at {self.access_seconds * 1e6:.0f} µs each "
                          "(MiB/s)", samples, self.net_rate)
            print_figures("The lab's ceiling: MiB for each CPU second of its models", samples,
                          lambda s: s.mib / s.fabric_seconds)
        return all(samples)

    def print_memory(self):
        for route, prefix, head in ("HTTP", HTTP, []), ("RDMA", NFS, ["--head", "linux", "--nfs"]):
            for mib in MEMORY_ROW_MIB:
                overhead = memory.overhead_mib(self.lab, self.common + head, prefix, mib)
                print(f"| RAM beyond an image of {mib} MiB by {route}, with the card's share (MiB) "
                      f"| {overhead} | | |", flush=True)


def number(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def print_figures(title, samples, figure, less_is_better=False):
    columns = [[figure(sample) for sample in column] for column in samples]
    cells = [f"{number(statistics.median(values))} ({number(min(values))} to {number(max(values))})"
             if values else "failed" for values in columns]
    ours, theirs = (statistics.median(values or [0]) for values in columns)
    ratio = number(theirs / ours if less_is_better else ours / theirs) if ours and theirs else "-"
    print(f"| {title} | {cells[0]} | {cells[1]} | {ratio} |", flush=True)


def main():
    options = parse_arguments()
    complete = True
    with tempfile.TemporaryDirectory(prefix="bench") as directory:
        lab = measure.Lab(Path(directory))
        for hca in options.hca:
            bench = Bench(options, lab, hca)
            print(f"\n| {hca}: median (range) of {options.runs} | ibboot | {options.firmware.name}"
                  ", or as named | Times better |\n|---|---|---|---|", flush=True)
            for name in options.rows:
                if name == "memory":
                    bench.print_memory()
                elif name != "ethernet" or hca.split(",")[0] in CARDS_WITH_ETHERNET:
                    complete &= bench.print_row(name)
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
