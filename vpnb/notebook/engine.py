"""The papermill engine for our notebooks. Papermill imports this through an entry point."""

from typing import Any

from papermill.engines import NBClientEngine
from traitlets.config import Config

from vpnb.notebook import launch
from vpnb.runs.parameters import assigned, check_parameters


class Engine(NBClientEngine):  # type: ignore[misc]
    """Papermill's usual engine, which first refuses parameters that the notebook does not have."""

    @classmethod
    def execute_notebook(cls, nb: Any, kernel_name: str, **options: Any) -> Any:
        import zmq

        # A name such as `lambda` or `vp-weight` is a syntax error before any cell can check it.
        cells = [cell for cell in nb.cells if "parameters" in cell.metadata.get("tags", [])]
        known = [name for cell in cells for name in assigned(cell.source)]
        check_parameters(nb.metadata.papermill.get("parameters", {}), known)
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
