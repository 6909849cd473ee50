"""Runs programs such as ibv_rc_pingpong between the Linux head and a Linux node."""

import re


def assert_verbs_programs_run(run, programs):
    """`programs` maps each command to what its client prints on success."""
    for program, success in programs.items():
        run.on_head(f"{program} >/run/server 2>&1 & "
                    "until netstat -ltn | grep -q :18515; do sleep 0.2; done")
        run.send(f"{program} 192.0.2.1; echo status $?.\n")
        output = run.expect(re.compile(r"status \d+\."))
        assert success in output and "status 0." in output, output
