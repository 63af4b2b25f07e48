"""The tfvk command, which here can also load blocks from Python files."""

import os
import signal
import sys
import traceback
from ctypes import c_char_p

from tfvk._call import Call
from tfvk._library import bridge
from tfvk._loader import Loader
from tfvk._renderer import Renderer


def _print_traceback(raised: BaseException, is_fault: bool) -> None:
    """Shows the user's frames alone. For a refusal, the command has printed the reason."""
    package = os.path.dirname(__file__)
    report = traceback.TracebackException.from_exception(raised)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not frame.filename.startswith(package) and "runpy" not in frame.filename
    ]
    sys.stderr.writelines(report.format() if is_fault else report.stack.format())


def main() -> int:
    # As in the C program, which handles them itself where it has work to save.
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    words = (c_char_p * (len(sys.argv) + 1))(*map(os.fsencode, sys.argv))
    call, loader, renderer = Call(), Loader(), Renderer()
    with call.running():
        status: int = bridge.tfvk_python_main(len(sys.argv), words, loader.struct, renderer.struct)
    if call.raised:
        _print_traceback(call.raised, is_fault=True)
        return status or 1
    if call.refusal and status:
        _print_traceback(call.refusal, is_fault=False)
    return status


if __name__ == "__main__":
    sys.exit(main())
