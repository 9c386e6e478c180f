import re
import resource
from pathlib import Path


def peak_gb() -> float:
    """This process's largest resident size. On Linux, getrusage would start from its parent's."""
    if (status := Path("/proc/self/status")).exists():
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9  # macOS counts bytes
