"""The papermill engine for our notebooks. Papermill imports this through an entry point."""

import os
from keyword import iskeyword
from typing import Any

from papermill.engines import NBClientEngine
from traitlets.config import Config

from vpnb import launch, progress
from vpnb.runs.parameters import assigned, check_parameters


class Engine(NBClientEngine):  # type: ignore[misc]
    """Papermill's usual engine, which first refuses parameters that the notebook does not have."""

    @classmethod
    def execute_notebook(cls, nb: Any, kernel_name: str, **options: Any) -> Any:
        import zmq

        cells = [cell for cell in nb.cells if "parameters" in cell.metadata.get("tags", [])]
        given = nb.metadata.papermill.get("parameters", {})
        if not any("Config.from_notebook(" in cell.source for cell in nb.cells):
            check_parameters(given, [name for cell in cells for name in assigned(cell.source)])
        elif odd := [name for name in given if not name.isidentifier() or iskeyword(name)]:
            # That call checks the names, but `lambda` or `vp-weight` is a syntax error before it.
            from vpnb.runs.config import Config as RunConfig

            RunConfig(**dict.fromkeys(odd))
        os.environ.pop(progress.SESSION, None)  # the kernel's notes are for this terminal
        return super().execute_notebook(
            nb,
            kernel_name,
            extra_arguments=[
                "--IPKernelApp.capture_fd_output=False",  # bars do not pile up in the notebook
                "--IPKernelApp.log_level=CRITICAL",  # or Ctrl-C ends in its closed sockets' errors
            ],
            config=Config(
                KernelManager={"transport_encryption": "auto"} if zmq.has("curve") else {}
            ),
            **options,
        )


launch.adapt()
