"""Run jobs in ordinary Jupyter kernels, with no confinement and no limit but time. Works on any system."""

import ast
import json
import os
import queue
import subprocess
import tempfile
import time
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from psetkit.course.settings import Limits
from psetkit.sandbox.backend import GRACE_SECONDS, IMPORT_PSETKIT, REPEATABLE, Backend, GraderFailed
from psetkit.sandbox.protocol import Job, Step
from psetkit.sandbox.recorder import Recorder
from psetkit.sandbox.results import StepResult

START_SECONDS = 120
_OURS = "__import__('importlib').import_module('psetkit.sandbox.in_kernel')"


class Kernels(Backend):
    def __init__(self, limits: Limits, python: str) -> None:
        self.limits, self._python = limits, python
        self._supplied: dict[str, bytes] = {}

    @cached_property
    def environment(self) -> str:
        code = f"{IMPORT_PSETKIT}\nfrom psetkit.sandbox.environment import *\nprint(environment_digest())"
        done = subprocess.run([self._python, "-P", "-c", code], capture_output=True, text=True)
        if done.returncode:
            raise GraderFailed(f"{self._python} did not start: {done.stderr.strip()[-300:]}")
        return f"unconfined {done.stdout.strip()}"

    def _keep(self, name: str, content: bytes) -> None:
        self._supplied[name] = content

    def _attempt(self, job: Job) -> Generator[StepResult, None, None]:
        files = job.own_files | {path: self._supplied[name] for path, name in job.supplied.items()}
        files |= {path: files[target] for path, target in job.links.items()}
        with tempfile.TemporaryDirectory(prefix="psetkit-", ignore_cleanup_errors=True) as folder:
            for path, content in files.items():
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(content)
            kernel = _Kernel(self._python, folder)
            try:
                kernel.prepare(job)
                yield from (kernel.run(step, self.limits.cell_seconds) for step in job.steps)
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
    def __init__(self, python: str, folder: str) -> None:
        self._recorder = Recorder()
        self._manager = _Manager()
        self._manager.python = python
        environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"} | REPEATABLE
        self._manager.start_kernel(cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._client = self._manager.client()
        self._client.start_channels()

    def prepare(self, job: Job) -> None:
        try:
            self._client.wait_for_ready(START_SECONDS)
        except RuntimeError as error:
            raise GraderFailed(f"the kernel did not start ({error}); is ipykernel installed?") from None
        code = f"exec({IMPORT_PSETKIT!r}, {{}})\n{_OURS}.prepare({job.describe_figures}, {list(job.library_folders)})"
        if (reply := self._execute(code, START_SECONDS, silent=True)).keys() & {"limit", "error"}:
            raise GraderFailed(f"the kernel could not be prepared: {reply}")
        self._recorder.take()

    def stop(self) -> None:
        self._client.stop_channels()
        self._manager.shutdown_kernel(now=True)

    def run(self, step: Step, seconds: float) -> StepResult:
        if step.probe or step.binding:
            reply = self._execute(f"{_OURS}.probe_or_bind({json.dumps(step, default=vars)!r})", seconds, silent=True)
        else:
            reply = self._execute(step.source, seconds, silent=False)
        outputs, _ = self._recorder.take()
        if not reply.get("fatal"):
            reply |= self._after_step(seconds)
        if step.probe:  # What it prints, draws or raises could show its hidden inputs.
            return StepResult.model_validate(reply | {"error": None, "figures": []})
        return StepResult.model_validate(reply | {"outputs": outputs})

    def _after_step(self, seconds: float) -> dict[str, Any]:
        request = self._client.execute("", silent=True, user_expressions={"reply": f"{_OURS}.after_step()"})
        try:
            while (message := self._client.get_shell_msg(timeout=seconds))["parent_header"].get("msg_id") != request:
                pass
            text = message["content"]["user_expressions"]["reply"]["data"]["text/plain"]
            return dict(json.loads(ast.literal_eval(text)))
        except (queue.Empty, KeyError, ValueError, SyntaxError):
            return {"limit": "crash", "fatal": True}

    def _execute(self, code: str, seconds: float, *, silent: bool) -> dict[str, Any]:
        request = self._client.execute(code, silent=silent, allow_stdin=False, stop_on_error=False)
        reply: dict[str, Any] = {}
        deadline = time.monotonic() + seconds
        while True:
            if time.monotonic() > deadline:
                if "limit" in reply:
                    return reply | {"fatal": True}
                reply["limit"], deadline = "time", time.monotonic() + GRACE_SECONDS
                self._manager.interrupt_kernel()
            try:
                message = self._client.get_iopub_msg(timeout=0.1)
            except queue.Empty:
                if not self._manager.is_alive():
                    return {"limit": "crash"} | reply | {"fatal": True}
                continue
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if kind == "status" and content["execution_state"] == "idle":
                return reply
            if kind == "error":
                reply["error"] = {"name": content["ename"][:200], "message": content["evalue"][:2000]}
            self._record(kind, content)

    def _record(self, kind: str, content: dict[str, Any]) -> None:
        if kind == "stream":
            self._recorder.write(content["name"], content["text"])
        elif kind == "clear_output":
            self._recorder.clear()
        elif kind in ("display_data", "execute_result", "error"):
            self._recorder.show({"output_type": kind} | content)
