"""Simulates assay.lua's instrument on a pseudo-terminal: instrument.py COMMAND...

The command is run with the device as its last argument. Each dose is noted in doses.txt.
"""

import math
import os
import pty
import subprocess
import sys
import threading
import tty
from functools import reduce
from operator import xor


def framed(text: str) -> bytes:
    return f"{text}*{reduce(xor, text.encode(), 0):02X}\n".encode()


def activity(temperature: float, dose: int) -> float:
    return 100 * math.exp(-(((temperature - 41) / 15) ** 2)) * dose / (20 + dose + dose**2 / 80)


def serve(terminal: int) -> None:
    temperature, reading, doses, reads, held = 20.0, 0.0, 0, 0, b""
    for line in os.fdopen(terminal, "rb"):
        text = line.decode().partition("*")[0]
        if line != framed(text):
            continue
        number, command, *values = text.split()
        if command == "HEAT":
            temperature = float(values[0])
        if command == "DOSE":
            doses, reading = doses + 1, activity(temperature, int(values[0]))
            with open("doses.txt", "a", encoding="utf-8") as log:
                print(temperature, values[0], f"{reading:.3f}", file=log)
        reads += command == "READ"
        answer = {"HEAT": f"{temperature:.1f}", "READ": f"{reading:.3f}"}.get(command, str(doses))
        reply = framed(f"{number} {answer}")
        if command == "DOSE" and doses == 3:  # this reply comes after the next command
            held = reply
            continue
        if command == "READ" and reads == 5:  # noise on the line
            reply = reply.replace(b".", b"9")
        os.write(terminal, held + reply[:3])
        os.write(terminal, reply[3:])
        held = b""


def main() -> int:
    terminal, device = pty.openpty()
    tty.setraw(device)
    threading.Thread(target=serve, args=(terminal,), daemon=True).start()
    return subprocess.call([*sys.argv[1:], os.ttyname(device)])


if __name__ == "__main__":
    sys.exit(main())
