"""Run jobs in ordinary Jupyter kernels, with no confinement and no limit but time. Works on any system."""

import ast
import json
import os
import queue
import subprocess
import tempfile
from collections.abc import Generator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from psetkit.course.settings import Limits
from psetkit.sandbox.backend import IMPORT_PSETKIT, REPEATABLE, Backend, GraderFailed
from psetkit.sandbox.clock import JobClock, StepClock
from psetkit.sandbox.protocol import LONGEST_ERROR_NAME, LONGEST_MESSAGE, Job, Reply, Step
from psetkit.sandbox.recorder import Recorder
from psetkit.sandbox.results import StepResult
from psetkit.sandbox.starvation import Meter, tasks_in_session

START_SECONDS = 120
POLL_SECONDS = 0.1
_ERROR_CHARACTERS = 300
_IN_KERNEL = "__import__('importlib').import_module('psetkit.sandbox.in_kernel')"
"""An expression for our module in the kernel, which leaves no name in the notebook."""


class Kernels(Backend):
    """Runs each job in a new kernel, in a temporary folder."""

    kind = "kernels"

    def __init__(self, limits: Limits, python: str) -> None:
        self.limits, self._python = limits, python
        self._supplied: dict[str, bytes] = {}

    @cached_property
    def environment(self) -> str:
        code = f"{IMPORT_PSETKIT}\nfrom psetkit.sandbox.environment import *\nprint(environment_digest())"
        done = subprocess.run([self._python, "-P", "-c", code], capture_output=True, text=True)
        if done.returncode:
            raise GraderFailed(f"{self._python} did not start: {done.stderr.strip()[-_ERROR_CHARACTERS:]}")
        return f"unconfined {done.stdout.strip()}"

    def _keep(self, name: str, content: bytes) -> None:
        self._supplied[name] = content

    def _attempt(self, job: Job, clock: JobClock) -> Generator[StepResult, None, None]:
        files = job.own_files | {path: self._supplied[name] for path, name in job.supplied.items()}
        files |= {path: files[target] for path, target in job.links.items()}
        with tempfile.TemporaryDirectory(prefix="psetkit-", ignore_cleanup_errors=True) as folder:
            for path, content in files.items():
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(content)
            kernel = _Kernel(self._python, folder)
            try:
                kernel.prepare(job)
                yield from (kernel.run(step, clock) for step in job.steps)
            finally:
                kernel.stop()


class _Manager(KernelManager):
    """Starts the interpreter that we name, whichever kernels are installed."""

    python = ""

    @property
    def kernel_spec(self) -> KernelSpec:
        arguments = ["-m", "ipykernel_launcher", "-f", "{connection_file}", "--HistoryManager.enabled=False"]
        return KernelSpec(argv=[self.python, *arguments], language="python")


class _Kernel:
    """One job's kernel."""

    def __init__(self, python: str, folder: str) -> None:
        self._recorder, self._meter = Recorder(), Meter()
        self._manager = _Manager()
        self._manager.python = python
        environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"} | REPEATABLE
        self._manager.start_kernel(cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._client = self._manager.client()
        self._client.start_channels()

    def prepare(self, job: Job) -> None:
        """Wait for the kernel to start, and set up our part in it."""
        try:
            self._client.wait_for_ready(START_SECONDS)
        except RuntimeError as error:
            raise GraderFailed(f"the kernel did not start ({error}); is ipykernel installed?") from None
        code = (
            f"exec({IMPORT_PSETKIT!r}, {{}})\n{_IN_KERNEL}.prepare({job.describe_figures}, {list(job.library_folders)})"
        )
        if (reply := self._execute(code, JobClock(START_SECONDS), silent=True)).keys() & {"limit", "error"}:
            raise GraderFailed(f"the kernel could not be prepared: {reply}")
        self._recorder.take()
        self._sample()

    def stop(self) -> None:
        self._client.stop_channels()
        self._manager.shutdown_kernel(now=True)

    def run(self, step: Step, clock: JobClock) -> StepResult:
        if step.probe or step.binding:
            reply = self._execute(f"{_IN_KERNEL}.probe_or_bind({json.dumps(step, default=vars)!r})", clock, silent=True)
        else:
            reply = self._execute(step.source, clock, silent=False)
        outputs, _ = self._recorder.take()
        if not reply.get("fatal"):
            reply |= self._after_step(clock)
        if step.probe:  # What it prints, draws or raises could show its hidden inputs.
            return StepResult.model_validate(reply | {"error": None, "figures": []})
        return StepResult.model_validate(reply | {"outputs": outputs})

    def _sample(self) -> None:
        """Note how long the kernel's threads have run and waited."""
        self._meter.sample(tasks_in_session(getattr(self._manager.provisioner, "pid", 0)))

    def _step_clock(self, clock: JobClock) -> StepClock:
        def lost_in_last(seconds: float) -> float:
            self._sample()
            return self._meter.lost_in_last(seconds)

        return StepClock(clock, lost_in_last, self._manager.interrupt_kernel)

    def _after_step(self, clock: JobClock) -> Reply:
        """Ask our part in the kernel for what the last step left."""
        request = self._client.execute("", silent=True, user_expressions={"reply": f"{_IN_KERNEL}.after_step()"})
        step_clock = self._step_clock(clock)
        message: dict[str, Any] = {"parent_header": {}}
        try:
            while message["parent_header"].get("msg_id") != request:
                with suppress(queue.Empty):
                    message = self._client.get_shell_msg(timeout=step_clock.patience())
            text = message["content"]["user_expressions"]["reply"]["data"]["text/plain"]
            reply: Reply = json.loads(ast.literal_eval(text))
        except (TimeoutError, KeyError, ValueError, SyntaxError):
            return {"limit": "crash", "fatal": True}
        return reply

    def _execute(self, code: str, clock: JobClock, *, silent: bool) -> Reply:
        """Run code until it ends, is out of time or kills the kernel. Its outputs go to the recorder."""
        request = self._client.execute(code, silent=silent, allow_stdin=False, stop_on_error=False)
        reply: Reply = {}
        step_clock = self._step_clock(clock)
        while True:
            try:
                step_clock.patience()
            except TimeoutError:
                return reply | {"fatal": True}
            if step_clock.interrupted:
                reply["limit"] = "time"
            try:
                message = self._client.get_iopub_msg(timeout=POLL_SECONDS)
            except queue.Empty:
                self._sample()
                if not self._manager.is_alive():
                    return reply | {"limit": reply.get("limit", "crash"), "fatal": True}
                continue
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if kind == "status" and content["execution_state"] == "idle":
                return reply
            if kind == "error":
                reply["error"] = {
                    "name": content["ename"][:LONGEST_ERROR_NAME],
                    "message": content["evalue"][:LONGEST_MESSAGE],
                }
            self._record(kind, content)

    def _record(self, kind: str, content: dict[str, Any]) -> None:
        """Pass one of the kernel's messages to the recorder, if it is an output."""
        if kind == "stream":
            self._recorder.write(content["name"], content["text"])
        elif kind == "clear_output":
            self._recorder.clear()
        elif kind in ("display_data", "execute_result", "error"):
            self._recorder.show({"output_type": kind} | content)
